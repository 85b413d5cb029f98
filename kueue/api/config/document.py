"""From a file's bytes to plain values, refusing the YAML that would otherwise be misread in silence."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import yaml

from kueue.api.config.problems import ConfigError, Problem, path_of

MAX_BYTES = 1 << 20  # All that a ConfigMap holds.
MAX_VALUES = 10_000  # With aliases expanded.
MAX_DEPTH = 32

_Steps = tuple[str | int, ...]
_TAG = "tag:yaml.org,2002:"
_EXPONENT = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?[eE][-+]?[0-9]+")


def read(data: bytes) -> tuple[dict[str, Any], list[Problem]]:
    """The file's one mapping, and the faults that did not stop the reading."""
    with _as_config_error():
        documents = _compose(data, MAX_BYTES, MAX_VALUES)
        if not documents or not isinstance(documents[0], yaml.MappingNode):
            raise _refusal("the file must hold a mapping that starts with apiVersion and kind")
        problems = [
            Problem("", f"line {_line(extra)}: another YAML document begins; merge it into the first")
            for extra in documents[1:2]
        ]
        return _construct(documents[0], problems), problems


def read_all(data: bytes, most_bytes: int, most_values: int) -> list[tuple[int, Any]]:
    """Each document of a manifest, with the line on which it starts."""
    problems: list[Problem] = []
    with _as_config_error():
        documents = [(_line(node), _construct(node, problems)) for node in _compose(data, most_bytes, most_values)]
    if problems:
        raise ConfigError(problems)
    return documents


@contextlib.contextmanager
def _as_config_error() -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        raise _refusal(_syntax_error(error)) from None
    except yaml.reader.ReaderError as error:
        raise _refusal(f"the file is not UTF-8 or UTF-16 text: {error.reason}, at offset {error.position}") from None


def _compose(data: bytes, most_bytes: int, most_values: int) -> list[yaml.Node]:
    if len(data) > most_bytes:
        raise _refusal(f"the file is larger than {most_bytes} bytes")
    if data.lstrip().startswith(b"{"):
        data = data.replace(b"\t", b" ")  # JSON may be indented with tabs, which PyYAML refuses.
    _check_size(data, most_values)
    return [node for node in yaml.compose_all(data, yaml.SafeLoader) if node.tag != f"{_TAG}null"]


def _construct(node: yaml.Node, problems: list[Problem]) -> Any:
    _tidy(node, (), problems)
    return yaml.SafeLoader("").construct_document(node)


def _check_size(data: bytes, most: int) -> None:
    """Measure the document from its events, before anything recurses into it or expands an alias."""
    values = 0
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(data, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
            sizes[event.anchor] = most  # An alias of a collection from inside it has no end.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            sizes[anchor] = values - start
        values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if values > most:
            raise _refusal(f"the file holds more than {most} values, with its aliases expanded")
        if len(open_collections) > MAX_DEPTH:
            raise _refusal(f"the file is nested more than {MAX_DEPTH} deep")


def _tidy(node: yaml.Node, steps: _Steps, problems: list[Problem]) -> None:
    """Find repeated keys, and type the scalars as Kubernetes' YAML reader does."""
    if isinstance(node, yaml.MappingNode):
        seen: dict[str, yaml.Node] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _refusal(f"line {_line(key)}: a key must be text; is this a template that was not rendered?")
            if (first := seen.setdefault(key.value, key)) is not key:
                where = f"on lines {_line(first)} and {_line(key)}"
                problems.append(Problem(path_of(*steps, key.value), f"is given twice, {where}"))
            if key.tag != f"{_TAG}merge":
                key.tag = f"{_TAG}str"
            _tidy(value, (*steps, key.value), problems)
    elif isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            _tidy(item, (*steps, index), problems)
    elif isinstance(node, yaml.ScalarNode):
        node.tag = _scalar_tag(node)


def _scalar_tag(node: yaml.ScalarNode) -> str:
    if node.style is None and _EXPONENT.fullmatch(node.value):
        return f"{_TAG}float"
    # Kubernetes has no dates and no base 60: `2026-01-01` and `1:30` are text.
    if node.tag in (f"{_TAG}timestamp", f"{_TAG}value") or ":" in node.value:
        return f"{_TAG}str"
    try:
        yaml.SafeLoader("").construct_object(node)
    except (ValueError, LookupError):  # Such as `0x_`, or an integer of thousands of digits.
        return f"{_TAG}str"
    return node.tag


def _syntax_error(error: yaml.MarkedYAMLError) -> str:
    mark = error.problem_mark
    message = f"{f'line {mark.line + 1}: ' if mark else ''}not valid YAML: {error.problem}"
    # Text pasted from a web page looks right, and the parser stumbles only further down.
    before, no_break_space, _ = ((mark and mark.buffer) or "").partition("\u00a0")
    line = before.count("\n") + 1
    return f"{message}; line {line} has a no-break space" if no_break_space else message


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1


def _refusal(message: str) -> ConfigError:
    return ConfigError([Problem("", message)])
