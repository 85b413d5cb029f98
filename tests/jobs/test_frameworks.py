"""These tests hold each built-in kind's row and its adapter together."""

import pytest

from kueue.api.frameworks import BUILT_IN
from kueue.jobs.kinds.common import make_adapter
from kueue.jobs.pods.parents import PodParent


@pytest.mark.parametrize("framework", BUILT_IN, ids=lambda each: each.name)
def test_a_row_names_the_adapter_of_its_own_kind(framework):
    adapter = make_adapter(framework)
    assert (adapter.resource, isinstance(adapter, PodParent)) == (framework.resource, framework.is_pod_parent)


def test_multikueue_dispatches_every_kind_but_spark_applications_and_deployments():
    undispatched = [each.resource.kind for each in BUILT_IN if not make_adapter(each).for_multikueue(lambda _: True)]
    assert undispatched == ["SparkApplication", "Deployment"]
