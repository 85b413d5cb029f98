"""These tests check the log's formats and levels under each --zap-* flag."""

import io
import json
import logging
import re

import pytest

from kueue.kube.runtime.logs import configure

log = logging.getLogger("kueue.test")


@pytest.fixture(autouse=True)
def own_logging(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    level = logging.root.level
    yield
    logging.root.setLevel(level)
    logging.getLogger("kueue").setLevel(logging.NOTSET)
    logging.captureWarnings(False)


def configured(**flags):
    stream = io.StringIO()
    configure(stream=stream, **flags)
    return stream


def test_a_record_is_one_json_line_with_its_fields():
    stream = configured()
    log.warning("Stuck", extra={"key": "a\nb", "level": "forged", "odd": {1}})
    line = json.loads(stream.getvalue())
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}Z", line.pop("ts"))
    assert line == {"level": "warn", "logger": "kueue.test", "msg": "Stuck", "key": "a\nb", "odd": "{1}"}


@pytest.mark.parametrize(("level", "lines"), [(None, 2), ("2", 2), ("3", 3), ("DEBUG", 3), ("error", 1), ("panic", 0)])
def test_the_level_filters_our_records_and_libraries_stay_quiet(level, lines):
    stream = configured(level=level)
    for emit in (log.debug, log.info, log.error, logging.getLogger("library").info):
        emit("Text")
    assert len(stream.getvalue().splitlines()) == lines


@pytest.mark.parametrize(("level", "traced"), [(None, True), ("panic", False)])
def test_stack_traces_start_at_their_level(level, traced):
    stream = configured(stacktrace_level=level, time_encoding="nano")
    log.error("Failed", exc_info=KeyError("a"))
    line = json.loads(stream.getvalue())
    assert ("stacktrace" in line, line["error"], len(str(line["ts"]))) == (traced, "KeyError('a')", 19)


def test_the_console_shows_control_characters_as_text():
    stream = configured(devel=True)
    log.debug("Saw %s", "\x1b[2J\n", extra={"key": "\x1b"})
    assert stream.getvalue().split("\t")[1:] == ["DEBUG", "kueue.test", "Saw \\x1b[2J\\n", '{"key":"\\u001b"}\n']


@pytest.mark.parametrize("flag", ["level", "encoder", "stacktrace_level", "time_encoding"])
def test_a_bad_value_is_refused_by_its_flag(flag):
    with pytest.raises(ValueError, match=f"--zap-.*{flag.replace('_', '-')}: '0'"):
        configure(**{flag: "0"})
