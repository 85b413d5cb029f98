"""This module works out the resources that Spark gives the container of a driver or an executor.

The operator passes `sparkConf` to spark-submit first and the application's own fields after it, so a field wins over
the property that it stands for. Spark then writes the result over whatever the pod template asks for.
"""

import re

from kueue.jobs.adapter import Unreadable
from kueue.objects import Json, dig

_MIB = 2**20
_SIZE = re.compile(r"(\d{1,19})(?:(b)|([kmgtp])i?b?)?", re.IGNORECASE)
_FACTOR = re.compile(r"(\d{1,9}\.?\d*|\.\d+)([eE][+-]?\d)?")
_NON_JVM_FILES = (".py", ".R", ".r")

# For each field of a role, the property that it sets.
_ROLE_FIELDS = {
    "cores": "spark.{}.cores",
    "coreRequest": "spark.kubernetes.{}.request.cores",
    "coreLimit": "spark.kubernetes.{}.limit.cores",
    "memory": "spark.{}.memory",
    "memoryOverhead": "spark.{}.memoryOverhead",
    "instances": "spark.{}.instances",
}
_SHARED_OVERHEAD_FACTOR = "spark.kubernetes.memoryOverheadFactor"


class SparkProperties:
    """The properties that spark-submit gets for a SparkApplication's spec."""

    def __init__(self, spec: Json) -> None:
        self._spec = spec
        given = {name: (value, f"spec.sparkConf[{name}]") for name, value in (spec.get("sparkConf") or {}).items()}
        if factor := spec.get("memoryOverheadFactor"):
            given[_SHARED_OVERHEAD_FACTOR] = factor, "spec.memoryOverheadFactor"
        for role in ("driver", "executor"):
            for field, name in _ROLE_FIELDS.items():
                if (value := dig(spec, role, field)) is not None:
                    given[name.format(role)] = value, f"spec.{role}.{field}"
        self._values = {name: str(value).strip() for name, (value, _) in given.items()}
        self._paths = {name: path for name, (_, path) in given.items()}

    def executors(self) -> int:
        return int(self._match("spark.executor.instances", re.compile(r"\+?\d{1,10}"), "a whole number", "1")[0])

    def resources(self, role: str) -> tuple[dict[str, str], dict[str, str]]:
        """Return the requests and the limits."""
        values, memory = self._values, f"{self._memory_mib(role)}Mi"
        cpu = values.get(f"spark.kubernetes.{role}.request.cores") or values.get(f"spark.{role}.cores") or "1"
        limits = {"memory": memory}
        if cpu_limit := values.get(f"spark.kubernetes.{role}.limit.cores"):
            limits["cpu"] = cpu_limit
        for name, amount in values.items():
            if device := re.fullmatch(rf"spark\.{role}\.resource\.([^.]+)\.amount", name):
                if not (vendor := values.get(vendor_property := f"{name.removesuffix('amount')}vendor")):
                    raise Unreadable(self._paths[name], f"needs {vendor_property}, which names the resource")
                limits[f"{vendor}/{device[1]}"] = amount
        return {"cpu": cpu, "memory": memory}, limits

    def _memory_mib(self, role: str) -> int:
        heap = self._mib(f"spark.{role}.memory", "1g")
        # Before Spark 4 the least overhead cannot be set, so a lower setting is not counted on.
        least_overhead = max(self._mib(f"spark.{role}.minMemoryOverhead", "0"), 384)
        overhead = max(int(heap * self._overhead_factor(role)), least_overhead)
        total = heap + self._mib(f"spark.{role}.memoryOverhead", str(overhead))
        if role == "executor" and self._values.get("spark.memory.offHeap.enabled", "").lower() == "true":
            total += self._mib("spark.memory.offHeap.size", "0", bare_unit=1)
        if role == "executor" and not self._is_jvm():
            total += self._mib("spark.executor.pyspark.memory", "0")
        return total

    def _overhead_factor(self, role: str) -> float:
        own = f"spark.{role}.memoryOverheadFactor"
        name = own if own in self._values else _SHARED_OVERHEAD_FACTOR
        return float(self._match(name, _FACTOR, "a number, such as 0.1", "0.1" if self._is_jvm() else "0.4")[0])

    def _is_jvm(self) -> bool:
        main_file = self._spec.get("mainApplicationFile") or ""
        return self._spec.get("type") not in ("Python", "R") and not main_file.endswith(_NON_JVM_FILES)

    def _mib(self, name: str, default: str, bare_unit: int = _MIB) -> int:
        """Spark's `512m` and `2gb` are binary sizes, and it rounds them down."""
        digits, in_bytes, prefix = self._match(name, _SIZE, "a size, such as 512m or 2g", default).groups()
        unit = 1 << 10 * ("kmgtp".index(prefix.lower()) + 1) if prefix else 1 if in_bytes else bare_unit
        return int(digits) * unit // _MIB

    def _match(self, name: str, pattern: re.Pattern[str], expected: str, default: str) -> re.Match[str]:
        if (found := pattern.fullmatch(text := self._values.get(name, default))) is None:
            raise Unreadable(self._paths.get(name, "spec"), f"{text[:40]!r} must be {expected}")
        return found
