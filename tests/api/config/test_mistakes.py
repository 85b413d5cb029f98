import json
import random
from pathlib import Path

import pytest
import yaml

from kueue.api.config import ConfigError, load, schema, unsupported
from tests.support.configuration import complaints, config_text, configured

# Each paragraph is a file's body, then the start of the one line that it earns.
MISTAKES = [each.rsplit("\n", 1) for each in Path(__file__).with_name("mistakes.txt").read_text().strip().split("\n\n")]
SAMPLE = config_text("# Für das Team\nnamespace: queues\nwaitForPodsReady:\n  timeout: 5m")


@pytest.mark.parametrize(("body", "expected"), MISTAKES, ids=[body for body, _ in MISTAKES])
def test_a_mistake_gets_one_line_with_its_path(body, expected):
    assert [line[: len(expected)] for line in complaints(body)] == [expected]


def test_every_mistake_is_named_at_once():
    body = """
waitForPodsReady: {timeout: 5 min}
clientConnection: {burst: 0}
controller: {groupKindConcurrency: {Jobs.batch: 5}}
featureGates: {Nope: true}
namespace: a
namespace: b"""
    assert {line.partition(": ")[0] for line in complaints(body)} == {
        "waitForPodsReady.timeout",
        "clientConnection.burst",
        "controller.groupKindConcurrency['Jobs.batch']",
        "featureGates.Nope",
        "namespace",
    }


@pytest.mark.parametrize(
    "data",
    [
        SAMPLE.replace("\n", "\r\n").encode(),
        SAMPLE.encode("utf-8-sig"),
        f"\ufeff{SAMPLE}".encode("utf-16-le"),
        f"\ufeff{SAMPLE}".encode("utf-16-be"),
        f"---\n{SAMPLE}---\n# nothing more\n".encode(),
        json.dumps(yaml.safe_load(SAMPLE), indent="\t").encode(),
    ],
    ids=["crlf", "bom", "utf-16-le", "utf-16-be", "empty-documents", "json-with-tabs"],
)
def test_other_ways_to_save_a_file_read_the_same(data):
    assert load(data) == load(SAMPLE.encode()) != load()


def test_anchors_and_merges_are_followed():
    config = configured("waitForPodsReady:\n  <<: {timeout: &long 2m, recoveryTimeout: 1s}\n  recoveryTimeout: *long")
    assert (config.wait_for_pods_ready.timeout, config.wait_for_pods_ready.recovery_timeout) == (120, 120)


def nested_aliases(levels):
    rows = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(levels))
    return "\n".join(["a0: &a0 [x]", *rows]).encode()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "must hold a mapping"),
        (b"- a", "must hold a mapping"),
        (SAMPLE.encode("latin-1"), "save it as UTF-8"),
        (SAMPLE.replace(": ", ":\u00a0", 1).encode(), "line 1 has a no-break space"),
        (b"#" * 2**21, "larger than"),
        (b"[" * 2**19, "nested more than"),
        (nested_aliases(30), "aliases expanded"),
        (b"kind: Configuration", "apiVersion: is required"),
        (config_text("", "v1").encode(), "apiVersion: 'config.kueue.x-k8s.io/v1' is not allowed"),
        (b"apiVersion: v1\nkind: ConfigMap\ndata: {}", "give the text of its controller_manager_config.yaml"),
        (config_text(f"webhook: {{port: {'9' * 9000}}}").encode(), "webhook.port: must be a whole number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_gets_one_short_line(data, cause):
    [line] = complaints(data)
    assert cause in line
    assert len(line) < 200


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
def test_any_value_under_any_key_is_read_or_refused_by_path(version):
    values = ["", "''", "0", "-1", "1.5", ".inf", "yes", "x", "5m", "[]", "[~]", "[[1]]", "{}", "{1: ~}", "{a: {b: 1}}"]
    values += ["!!binary aGk=", "!!set {a}", "0x_", "=", "'{x}'", "9" * 400]
    chance = random.Random(version)
    for path in sorted(set(schema.by_path()) - {"apiVersion", "kind"}):
        for value in chance.sample(values, 6):
            body = value
            for step in reversed(path.split(".")):
                body = f"{{{step[:-2]}: [{body}]}}" if step.endswith("[]") else f"{{{step}: {body} }}"
            try:
                problems = unsupported(configured(body[1:-1], version))
            except ConfigError as error:
                problems = error.problems
            assert all(problem.path.startswith(path.split(".")[0]) for problem in problems), body
