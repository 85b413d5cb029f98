"""This module writes one line for each log record, as Kueue's --zap-* flags ask. Pass fields as `extra={...}`."""

import json
import logging
import sys
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import TextIO, TypeVar

DEBUG_VERBOSITY = 3  # Kueue's manifests pass 2 for everyday logs.
_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "error": logging.ERROR, "panic": logging.CRITICAL}
_STACKTRACE_LEVELS = {name: _LEVELS[name] for name in ("info", "error", "panic")}
_LEVEL_NAMES = {logging.WARNING: "warn", logging.CRITICAL: "panic"}
_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_T = TypeVar("_T")


def _iso(precision: str) -> Callable[[float], str]:
    return lambda seconds: datetime.fromtimestamp(seconds, UTC).isoformat(timespec=precision).replace("+00:00", "Z")


_TIME_ENCODINGS: dict[str, Callable[[float], str | float]] = {
    "epoch": lambda seconds: seconds,
    "millis": lambda seconds: seconds * 1e3,
    "nano": lambda seconds: int(seconds * 1e9),
    "nanos": lambda seconds: int(seconds * 1e9),
    "iso8601": _iso("milliseconds"),
    "rfc3339": _iso("seconds"),
    "rfc3339nano": _iso("microseconds"),
}


def configure(
    *,
    level: str | None = None,
    devel: bool = False,
    encoder: str | None = None,
    stacktrace_level: str | None = None,
    time_encoding: str | None = None,
    stream: TextIO | None = None,
) -> None:
    """`devel` changes the defaults to console, debug, and stack traces from warnings. A bad value is a ValueError."""
    threshold = _threshold(level or ("debug" if devel else "info"))
    traces_from = logging.WARNING if devel else logging.ERROR
    if stacktrace_level:
        traces_from = _choose("stacktrace-level", stacktrace_level, _STACKTRACE_LEVELS)
    console = _choose("encoder", encoder, {"json": False, "console": True}) if encoder else devel
    encode_time = _choose("time-encoding", time_encoding or "rfc3339nano", _TIME_ENCODINGS)
    handler = logging.StreamHandler(stream or sys.stderr)
    handler.setFormatter(_Formatter(console, traces_from, encode_time))
    logging.basicConfig(handlers=[handler], level=max(threshold, logging.WARNING), force=True)
    logging.getLogger("kueue").setLevel(threshold)
    logging.captureWarnings(True)


def _threshold(level: str) -> int:
    if level.isdecimal() and int(level) > 0:
        return logging.DEBUG if int(level) >= DEBUG_VERBOSITY else logging.INFO
    return _choose("log-level", level, _LEVELS, ", or a number above 0")


def _choose(flag: str, value: str, choices: Mapping[str, _T], more: str = "") -> _T:
    if value.lower() not in choices:
        raise ValueError(f"--zap-{flag}: {value!r} is not one of {', '.join(choices)}{more}")
    return choices[value.lower()]


class _Formatter(logging.Formatter):
    def __init__(self, console: bool, traces_from: int, encode_time: Callable[[float], str | float]) -> None:
        super().__init__()
        self._console, self._traces_from, self._encode_time = console, traces_from, encode_time

    def format(self, record: logging.LogRecord) -> str:
        level = _LEVEL_NAMES.get(record.levelno) or record.levelname.lower()
        when, message = self._encode_time(record.created), record.getMessage()
        fields = {name: value for name, value in vars(record).items() if name not in _BUILT_IN}
        trace = ""
        if record.exc_info and record.exc_info[1]:
            fields.setdefault("error", repr(record.exc_info[1]))
            trace = self.formatException(record.exc_info) if record.levelno >= self._traces_from else ""
        if not self._console:
            head = {"level": level, "ts": when, "logger": record.name, "msg": message}
            return _dump(head | fields | head | ({"stacktrace": trace} if trace else {}))
        columns = [str(when), level.upper(), record.name, _printable(message), *([_dump(fields)] if fields else [])]
        return "\n    ".join(["\t".join(columns), *map(_printable, trace.splitlines())])


def _dump(fields: Mapping[str, object]) -> str:
    return json.dumps(fields, separators=(",", ":"), default=str, skipkeys=True)


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]
