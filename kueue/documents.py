"""From the bytes of a file that somebody saved to plain values. Every YAML that we are given is read here.

Values are built from the parser's events, so a limit is met before an alias is expanded or anything recurses far.
Scalars get the types that Kubernetes' reader gives them, and what it would misread in silence is refused.
"""

import contextlib
import json
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

MAX_DEPTH = 100
EXPANSION = 4  # Aliases may make a file's text this many times longer than its limit.

Steps = tuple[str | int, ...]

_TOO_DEEP = f"the file is nested more than {MAX_DEPTH} deep"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAG = "tag:yaml.org,2002:"
_TYPES = {f"{_TAG}{name}": name for name in ("null", "bool", "int", "float")}
_PLAIN_TAGS = (None, "!", *_TYPES, *(f"{_TAG}{name}" for name in ("str", "seq", "map")))
_LONGEST_NUMBER = 64
_EXPONENT = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?[eE][-+]?[0-9]+")
_SURROGATE_PAIR = re.compile(r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_UNSEEN = r"[\u00a0\u2007\u200b\u202f\u2060\ufeff]"
_CURLY = r"[\u2018-\u201e]"
# Text pasted from a web page or a word processor looks right, and is another value.
_PASTED_VALUE = re.compile(rf"^{_UNSEEN}|{_UNSEEN}$|(?<=[:-]){_UNSEEN}|^{_CURLY}(?=.*{_CURLY}$)|^\u2013(?= )")
_PASTED_LINE = re.compile(rf"{_UNSEEN}|{_CURLY}|^ *[\t\u2013]|^`(?=``)|^ */(?=/)")
_MISPLACED = {
    "\t": "a tab: indent with spaces",
    "\u2013": "an en dash: type a hyphen",
    "`": "a Markdown fence: remove it",
    "/": "a // comment: remove it",
}


class Limits(NamedTuple):
    size: int  # In bytes.
    values: int  # With aliases expanded.


class DocumentError(ValueError):
    """The message repeats no value from the file: any could be a credential."""


@dataclass(slots=True)
class Document:
    line: int
    value: Any = None
    faults: list[tuple[Steps, str]] = field(default_factory=list)  # Those that did not stop the reading.


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, errors="replace").count("\n") + 1
        raise DocumentError(f"line {line}: the file is not UTF-8 or UTF-16 text; save it as UTF-8") from None


def plain_lines(data: bytes) -> bytes:
    """A token or PEM in UTF-8, with no blank line and no space around any other."""
    lines = data.decode(json.detect_encoding(data), errors="replace").replace("\ufeff", "").splitlines()
    return "".join(f"{line.strip()}\n" for line in lines if line.strip()).encode()


def read(data: bytes, limits: Limits) -> list[Document]:
    """The documents that are not empty."""
    if len(data) > limits.size:
        raise DocumentError(f"the file is larger than {limits.size // 1024:,} KiB")
    text = decode(data)
    if text.lstrip().startswith("{"):
        # JSON may be indented with tabs, and spells some characters as two escapes.
        text = _SURROGATE_PAIR.sub(_one_escape, text.replace("\t", " "))
    try:
        return [each for each in _Builder(yaml.parse(text, _LOADER), limits).documents() if each.value is not None]
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml reads ahead, and has a limit of its own.
            raise DocumentError(_TOO_DEEP) from None
        line = min(error.problem_mark.line if error.problem_mark else 0, text.rstrip().count("\n"))
        raise DocumentError(f"line {line + 1}: not valid YAML: {error.problem}{_hint(text, line)}") from None
    except yaml.YAMLError:
        raise DocumentError("not valid YAML: the file holds a control character; is it text?") from None


def read_one(data: bytes, limits: Limits) -> Document:
    """Its value is None for an empty file."""
    first, *others = read(data, limits) or [Document(1)]
    first.faults += [
        ((), f"line {each.line}: another YAML document begins; merge it into the first") for each in others[:1]
    ]
    return first


class _Anchored(NamedTuple):
    value: Any
    values: int
    characters: int
    height: int


class _Builder:
    def __init__(self, events: Iterator[Any], limits: Limits) -> None:
        self._events = events
        self._limits = limits
        self._scalars = yaml.SafeLoader("")
        self._values = self._characters = self._deepest = 0
        self._anchors: dict[str, _Anchored] = {}
        self._faults: list[tuple[Steps, str]] = []

    def documents(self) -> Iterator[Document]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                self._anchors, self._faults = {}, []
                yield Document(_line(event), self._node(event, ()), self._faults)

    def _node(self, event: Any, steps: Steps) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if (found := self._anchors.get(event.anchor or "")) is None:
                raise DocumentError(f"line {_line(event)}: not valid YAML: an alias names no anchor that has ended")
            self._count(found.values, found.characters, len(steps) + found.height)
            return found.value
        if event.anchor is None:
            return self._content(event, steps)
        values, characters, deepest, self._deepest = self._values, self._characters, self._deepest, 0
        value = self._content(event, steps)
        sizes = self._values - values, self._characters - characters, self._deepest - len(steps)
        self._anchors[event.anchor], self._deepest = _Anchored(value, *sizes), max(deepest, self._deepest)
        return value

    def _content(self, event: Any, steps: Steps) -> Any:
        if event.tag not in _PLAIN_TAGS:
            self._faults.append((steps, f"has a YAML tag, on line {_line(event)}, that Kubernetes does not know"))
        if isinstance(event, yaml.ScalarEvent):
            self._count(1, len(event.value), len(steps))
            return self._scalar(event)
        self._count(1, 0, len(steps) + 1)
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(steps)
        return [self._node(item, (*steps, index)) for index, item in enumerate(self._members())]

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, steps: Steps) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key in self._members():
            if not isinstance(key, yaml.ScalarEvent):
                raise DocumentError(f"line {_line(key)}: a key must be text; is this a template that was not rendered?")
            self._node(key, steps)
            value = self._node(next(self._events), (*steps, key.value))
            if key.value == "<<" and not key.style:
                inherited = _merged(value, _line(key)) | inherited
                continue
            if key.value in lines:
                where = f"on lines {lines[key.value]} and {_line(key)}"
                self._faults.append(((*steps, key.value), f"is given twice, {where}"))
            own[key.value], lines[key.value] = value, _line(key)
        return inherited | own

    def _scalar(self, event: Any) -> Any:
        """Kubernetes has no dates and no base 60. Those stay text, and so does a number that JSON cannot carry."""
        text: str = event.value
        if not (event.style or text.isascii()) and (pasted := _PASTED_VALUE.search(text)):
            raise DocumentError(f"line {_line(event)} has {_cure(pasted[0])}")
        if len(text) > _LONGEST_NUMBER or ":" in text or (event.style and not event.tag):
            return text
        tag = event.tag or self._scalars.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
        if kind := "float" if not event.tag and _EXPONENT.fullmatch(text) else _TYPES.get(tag):
            with contextlib.suppress(ValueError, LookupError):  # Such as `0x_`.
                value = getattr(self._scalars, f"construct_yaml_{kind}")(yaml.ScalarNode(tag, text))
                if value is None or (math.isfinite(value) if kind == "float" else -(2**63) <= value < 2**63):
                    return value
        return text

    def _count(self, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if self._values > self._limits.values:
            raise DocumentError(f"the file holds more than {self._limits.values:,} values, with its aliases expanded")
        if self._characters > (most := EXPANSION * self._limits.size):
            raise DocumentError(f"the file is larger than {most // 1024:,} KiB, with its aliases expanded")
        if depth > MAX_DEPTH:
            raise DocumentError(_TOO_DEEP)


def _merged(sources: object, line: int) -> dict[str, Any]:
    """What a `<<` key brings in. The first mapping to have a key wins."""
    mappings = sources if isinstance(sources, list) else [sources]
    if not all(isinstance(each, dict) for each in mappings):
        raise DocumentError(f"line {line}: not valid YAML: << takes a mapping, or a list of them")
    return {key: value for each in reversed(mappings) for key, value in each.items()}


def _one_escape(match: re.Match[str]) -> str:
    return match[0] if match[0] == "\\\\" else json.loads(f'"{match[0]}"')


def _hint(text: str, last_line: int) -> str:
    """The parser often stumbles only below the character that is at fault."""
    for number, line in reversed(list(enumerate(text.split("\n", last_line + 1)[: last_line + 1], 1))[-50:]):
        if pasted := _PASTED_LINE.search(line.partition("#")[0]):
            return f"; line {number} has {_cure(pasted[0][-1])}"
    return ""


def _cure(character: str) -> str:
    if character in _MISPLACED:
        return _MISPLACED[character]
    if re.match(_CURLY, character):
        return "curly quotes: type straight ones"
    return f"a {unicodedata.name(character).lower()}: type an ordinary space, or none"


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
