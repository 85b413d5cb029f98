"""This module defines the types of configuration values, such as durations and addresses, and parses them."""

import ipaddress
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator, Field, GetJsonSchemaHandler, PlainValidator, Strict, WithJsonSchema
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from kueue.api.config.problems import advice, quoted

_UNIT_SECONDS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_NUMBER = r"[0-9]+(?:\.[0-9]*)?|\.[0-9]+"
_TERM = re.compile(rf"({_NUMBER})({'|'.join(_UNIT_SECONDS)})")
_DURATION = re.compile(rf"\+?(0|(?:{_TERM.pattern})+)")
_LONGEST_DURATION = 2**63 / 1e9  # Go keeps nanoseconds in 64 bits.
_SPOKEN_UNITS = {
    word: meaning
    for words, meaning in [
        ("s sec secs second seconds", (1, "s")),
        ("m min mins minute minutes", (1, "m")),
        ("h hr hrs hour hours", (1, "h")),
        ("d day days", (24, "h")),
        ("w week weeks", (168, "h")),
    ]
    for word in words.split()
}

_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_DNS_NAME = rf"{_DNS_LABEL}(\.{_DNS_LABEL})*"
_LABEL_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_OCTET = r"(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IP_ADDRESS = rf"{_OCTET}(\.{_OCTET}){{3}}|([0-9a-f]{{0,4}}:){{2,8}}[0-9a-f.]*(%.+)?"


@dataclass(frozen=True)
class Format:
    """A format describes a valid value for the Helm chart, which cannot run the Python validators.

    The pattern must match the whole value, in the syntax that Python and Go share, which has no look-ahead. It must
    accept everything that the manager does. `expected` completes the sentence "The value is not ...".
    """

    pattern: str
    expected: str
    longest: int | None = None

    @classmethod
    def choice(cls, choices: Collection[Any], expected: str) -> "Format":
        return cls("|".join(re.escape(str(choice)) for choice in choices), expected)

    def to_json(self) -> JsonSchemaValue:
        described = {"pattern": f"^(?:{self.pattern})$", "expected": self.expected}
        return {"x-format": described | ({"longest": self.longest} if self.longest else {})}


@dataclass(frozen=True)
class Formatted(AfterValidator):
    """A validator that also adds its value's format to the JSON schema."""

    format: Format

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return handler(schema) | self.format.to_json()


_DURATION_FORMAT = Format(f"-?{_DURATION.pattern}", "a duration such as '90s', '5m' or '168h'")
_HOST_FORMAT = Format(f"(?i)({_DNS_NAME}|{_IP_ADDRESS})?", "a host name or an IP address", 253)
_ADDRESS_FORMAT = Format(
    rf"(?i)0|(\[({_DNS_NAME}|{_IP_ADDRESS})\]|{_DNS_NAME})?:[0-9]{{1,5}}", "an address such as ':8443', or '0' for off"
)


def parse_duration(value: object) -> float:
    """Return the seconds in a Go duration, such as `1h30m`."""
    if not isinstance(value, str) or not _DURATION.fullmatch(value.removeprefix("-")):
        raise ValueError(f"{quoted(value)} is not a duration; {_respell(str(value))}")
    seconds = sum(float(number) * _UNIT_SECONDS[unit] for number, unit in _TERM.findall(value))
    if seconds and value.startswith("-"):
        raise ValueError(f"{quoted(value)} must not be negative")
    if seconds > _LONGEST_DURATION:
        raise ValueError(f"{quoted(value)} is too long; the most is 2562047h")
    return float(seconds)


def _respell(text: str) -> str:
    spoken = re.fullmatch(rf"\s*({_NUMBER})\s*([a-z]+)\s*", text.lower())
    if spoken and spoken[2] in _SPOKEN_UNITS and math.isfinite(float(spoken[1])):
        factor, unit = _SPOKEN_UNITS[spoken[2]]
        return f"did you mean '{float(spoken[1]) * factor:.10g}{unit}'?"
    return "write a number and its unit, such as '90s', '5m' or '1h30m'"


def _duration_or_nanoseconds(value: object) -> float:
    if type(value) is int and 0 < value < 1_000_000:
        raise ValueError(f"a bare {value} counts nanoseconds; did you mean '{value}s'?")
    return parse_duration(f"{value}ns" if type(value) is int else value)


class Address(NamedTuple):
    host: str  # Empty for all addresses.
    port: int


def _parse_address(value: object) -> Address | None:
    if value == "0":
        return None
    parts = re.fullmatch(r"(?:\[(.+)\]|([^:]*)):([0-9]{1,5})", value) if isinstance(value, str) else None
    if parts is None or int(parts[3]) > 65535:
        raise ValueError(f"{quoted(value)} is not an address; write ':8443', '127.0.0.1:8443', or '0' (quoted) for off")
    return Address(_check_host(parts[1] or parts[2]), int(parts[3]))


def _check_host(host: str) -> str:
    return host if len(host) <= 253 and re.fullmatch(_DNS_NAME, host.lower()) else _check_ip(host)


def _check_ip(host: str) -> str:
    try:
        return host and str(ipaddress.ip_address(host))
    except ValueError:
        raise ValueError(f"{quoted(host)} is not an IP address") from None


def is_namespace_name(value: object) -> bool:
    return isinstance(value, str) and len(value) <= 63 and re.fullmatch(_DNS_LABEL, value) is not None


def matching(pattern: str, longest: int, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if len(value) > longest or not re.fullmatch(pattern, value):
            raise ValueError(f"{quoted(value)} is not {expected}")
        return value

    return Formatted(check, Format(pattern, expected, longest))


def one_of(choices: Collection[Any], what: str) -> AfterValidator:
    def check(value: object) -> object:
        if value not in choices:
            raise ValueError(f"{quoted(value)} is not {what}; {advice(str(value), map(str, choices))}")
        return value

    return Formatted(check, Format.choice(choices, what))


def check_distinct(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{quoted(repeated[0])} is listed twice")


def zero_means(seconds: float) -> AfterValidator:
    """Kueue cannot tell some zero durations from absent ones, and gives them the default."""
    return AfterValidator(lambda value: value or seconds)


def parsed(parse: Callable[[Any], object], name: str, json_type: str | list[str], value_format: Format) -> Any:
    """Read a value with `parse`, and name its spelling in the JSON schema."""
    schema = {"type": json_type, "$comment": name, **value_format.to_json()}
    return PlainValidator(parse, json_schema_input_type=Annotated[Any, WithJsonSchema(schema)])


_Item = TypeVar("_Item")
Items = Annotated[tuple[_Item, ...], Strict(False)]

Duration = Annotated[float, parsed(parse_duration, "duration", "string", _DURATION_FORMAT)]
DurationOrNanoseconds = Annotated[
    float, parsed(_duration_or_nanoseconds, "duration", ["string", "integer"], _DURATION_FORMAT)
]
BindAddress = Annotated[Address | None, parsed(_parse_address, "address", "string", _ADDRESS_FORMAT)]
Host = Annotated[str, Formatted(_check_host, _HOST_FORMAT)]
IpAddress = Annotated[str, Formatted(_check_ip, Format(f"(?i)({_IP_ADDRESS})?", "an IP address"))]
Port = Annotated[int, Field(ge=1, le=65535)]
Count = Annotated[int, Field(ge=0, le=2**31 - 1)]
PositiveCount = Annotated[int, Field(ge=1, le=2**31 - 1)]
Text = Annotated[str, Field(min_length=1)]
UrlPath = Annotated[str, matching(r"/[\w./~-]*", 253, "a path such as '/readyz'")]
NamespaceName = Annotated[str, matching(_DNS_LABEL, 63, "a namespace's name: at most 63 of a-z, 0-9 and '-'")]
ServiceName = Annotated[
    str, matching(r"[a-z]([-a-z0-9]*[a-z0-9])?", 63, "a Service's name: a letter, then at most 62 of a-z, 0-9 and '-'")
]
ObjectName = Annotated[str, matching(_DNS_NAME, 253, "an object's name: at most 253 of a-z, 0-9, '-' and '.'")]
QualifiedName = Annotated[
    str, matching(rf"({_DNS_NAME}/)?{_LABEL_WORD}", 317, "a name such as 'team' or 'example.com/gpu'")
]
LabelValue = Annotated[
    str, matching(f"({_LABEL_WORD})?", 63, "a label value: at most 63 letters, digits, '-', '_', '.'")
]
VersionedKind = Annotated[str, matching(r"\w+\.\w+\..*", 400, "of the form 'Kind.version.group'")]
