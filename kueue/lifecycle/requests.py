"""What one Pod asks of quota: its requests as Kubernetes would complete them, then as the configuration counts them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from kueue import quantity
from kueue.objects import Json, dig

Values = dict[str, Fraction]  # By resource, exact, in whole units.
_Read = Callable[[Json | None], Values]

_ZERO = Fraction(0)
_POD_LEVEL_PREFIXES = ("cpu", "memory", "hugepages-")


@dataclass(frozen=True, slots=True)
class Transformation:
    input: str
    outputs: tuple[tuple[str, Fraction], ...]
    replace: bool = False
    multiply_by: str = ""


@dataclass(frozen=True, slots=True)
class Counting:
    excluded_prefixes: tuple[str, ...] = ()
    transformations: tuple[Transformation, ...] = ()


@dataclass(frozen=True, slots=True)
class Limits:
    """One type of entry of a namespace's LimitRanges, merged."""

    default_limits: Values = field(default_factory=dict)
    default_requests: Values = field(default_factory=dict)
    least: Values = field(default_factory=dict)
    most: Values = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class LimitRanges:
    container: Limits = field(default_factory=Limits)
    pod: Limits = field(default_factory=Limits)


@dataclass(frozen=True, slots=True)
class PodRequests:
    values: Values
    problems: tuple[str, ...]  # Each would make the API server refuse the Pod.


def merge_limit_ranges(limit_ranges: Iterable[Json]) -> LimitRanges:
    """The first default for each resource, and the tightest bounds."""
    merged = LimitRanges()
    by_type = {"Container": merged.container, "Pod": merged.pod}
    for entry in (entry for each in limit_ranges for entry in dig(each, "spec", "limits") or ()):
        if (limits := by_type.get(entry.get("type"))) is None:
            continue
        limits.default_limits.update(capped_values(entry.get("default")) | limits.default_limits)
        limits.default_requests.update(capped_values(entry.get("defaultRequest")) | limits.default_requests)
        _raise_to(limits.least, capped_values(entry.get("min")))
        for resource, value in capped_values(entry.get("max")).items():
            limits.most[resource] = min(value, limits.most.get(resource, value))
    return merged


def parse_values(resources: Mapping[str, quantity.Spelling] | None) -> Values:
    return {resource: quantity.parse(spelling) for resource, spelling in (resources or {}).items()}


def capped_values(resources: Mapping[str, quantity.Spelling] | None) -> Values:
    """Of a built-in kind."""
    return {resource: quantity.parse_capped(spelling) for resource, spelling in (resources or {}).items()}


def pod_requests(
    pod_spec: Json, ranges: LimitRanges, runtime_overhead: Values, read: _Read = parse_values
) -> PodRequests:
    """The most that the Pod needs at any moment of its life."""
    problems: list[str] = []

    def requests_of(container: Json) -> Values:
        where = f"container {container.get('name', '')}"
        requests, limits = _completed(container.get("resources") or {}, ranges.container, read)
        problems.extend(_over_limit(where, requests, limits))
        problems.extend(_out_of_range(where, requests, limits, ranges.container))
        return requests

    total: Values = {}
    start_up_peak: Values = {}
    for container in pod_spec.get("initContainers") or ():
        is_sidecar = container.get("restartPolicy") == "Always"
        running = total if is_sidecar else dict(total)
        _add(running, requests_of(container))
        _raise_to(start_up_peak, running)
    for container in pod_spec.get("containers") or ():
        _add(total, requests_of(container))
    _raise_to(total, start_up_peak)
    if pod_spec.get("resources") is not None:
        requests, limits = _completed(pod_spec["resources"], ranges.pod, read)
        problems.extend(_over_limit("the Pod", requests, limits))
        total.update({name: value for name, value in requests.items() if name.startswith(_POD_LEVEL_PREFIXES)})
    _add(total, read(pod_spec.get("overhead")) or runtime_overhead)
    problems.extend(_out_of_range("the Pod", total, {}, ranges.pod))
    return PodRequests(total, tuple(problems))


def counted(values: Values, counting: Counting) -> tuple[tuple[str, int], ...]:
    """The amounts that are charged to quota, sorted by resource."""
    kept = {name: value for name, value in values.items() if not name.startswith(counting.excluded_prefixes)}
    generated: Values = {}
    replaced = set()
    for rule in counting.transformations:
        if rule.input in kept:
            units = kept[rule.input] * kept.get(rule.multiply_by, 1)
            _add(generated, {name: units * factor for name, factor in rule.outputs})
            if rule.replace:
                replaced.add(rule.input)
    total = {name: value for name, value in kept.items() if name not in replaced}
    _add(total, {name: max(value, _ZERO) for name, value in generated.items()})
    return tuple((name, quantity.round_up(name, max(value, _ZERO))) for name, value in sorted(total.items()))


def _completed(resources: Json, defaults: Limits, read: _Read) -> tuple[Values, Values]:
    limits = defaults.default_limits | read(resources.get("limits"))
    return limits | defaults.default_requests | read(resources.get("requests")), limits


def _over_limit(where: str, requests: Values, limits: Values) -> Iterator[str]:
    for name, value in requests.items():
        if value > limits.get(name, value):
            yield f"{where} requests {_spell(name, value)}, above its limit of {_spell(name, limits[name])}"


def _out_of_range(where: str, requests: Values, limits: Values, bounds: Limits) -> Iterator[str]:
    for name, most in bounds.most.items():
        if (value := max(requests.get(name, _ZERO), limits.get(name, _ZERO))) > most:
            yield f"{where} asks for {_spell(name, value)}, above the LimitRange's maximum of {_spell(name, most)}"
    for name, least in bounds.least.items():
        if (value := requests.get(name, least)) < least:
            yield f"{where} asks for {_spell(name, value)}, below the LimitRange's minimum of {_spell(name, least)}"


def _spell(resource: str, value: Fraction) -> str:
    return f"{quantity.format_amount(resource, quantity.round_up(resource, value))} {resource}"


def _add(total: Values, more: Values) -> None:
    for name, value in more.items():
        total[name] = total.get(name, _ZERO) + value


def _raise_to(peak: Values, other: Values) -> None:
    for name, value in other.items():
        peak[name] = max(value, peak.get(name, value))
