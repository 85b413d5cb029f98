"""These tests install the plug-in that docs/architecture.md shows, in the two steps that it gives."""

import re
import sys
from pathlib import Path

import pytest

from kueue.api import policies
from kueue.scheduler import Admit, inputs, plugins, render
from kueue.state.translate.queues import translate_cluster_queue
from tests.support.engines import engine_of, waiting

PAGE = Path(__file__).parents[3] / "docs" / "architecture.md"


@pytest.fixture(autouse=True)
def _installed_example(tmp_path, monkeypatch):
    row, module = re.findall(r"```python\n(.*?)```", PAGE.read_text(), flags=re.DOTALL)
    monkeypatch.setattr(policies, "_SETTINGS", policies._SETTINGS | eval("{" + row + "}", vars(policies)))
    (tmp_path / "max_running.py").write_text(module)
    monkeypatch.setattr(plugins, "__path__", [*plugins.__path__, str(tmp_path)])
    plugins.plugin_classes.cache_clear()
    yield
    plugins.plugin_classes.cache_clear()
    sys.modules.pop(f"{plugins.__name__}.max_running", None)


def annotated_queue(most):
    flavor = {"name": "default", "resources": [{"name": "cpu", "nominalQuota": 10}]}
    return {
        "kind": "ClusterQueue",
        "metadata": {"name": "a", "annotations": {"kueue-py.io/max-running": most}},
        "spec": {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["cpu"], "flavors": [flavor]}]},
    }


def admitted(engine):
    return [decision.key for decision in engine.decide(0).decisions if isinstance(decision, Admit)]


def test_the_example_limits_each_local_queue_and_tries_again_by_itself():
    engine = engine_of(translate_cluster_queue(annotated_queue("2")))
    engine.set_local_queue(inputs.LocalQueue("b/main", "a"))
    for number, key in enumerate(["a/1", "a/2", "a/3", "a/4", "b/1"]):
        engine.set_workload(waiting(key, at=number))

    assert admitted(engine) == ["a/1", "a/2", "b/1"]
    reason = engine.workloads.why("a/3")
    assert (reason.kind, render(reason)) == ("TooManyRunning", "its LocalQueue may run only 2 Workloads at once")

    engine.remove_workload("a/1")
    assert admitted(engine) == ["a/3"]
    engine.set_cluster_queue(translate_cluster_queue(annotated_queue("3")))
    assert admitted(engine) == ["a/4"]


def test_a_bad_value_of_the_example_is_named():
    assert list(policies.read(annotated_queue("two")).faults) == ["kueue-py.io/max-running"]
    assert policies.read(annotated_queue("2")).faults == {}
