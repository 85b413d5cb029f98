import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from kueue.api import resources, v1beta1, v1beta2
from kueue.api.conversion import convert
from tests.support.api_objects import V1BETA1, V1BETA2, condition, edited, group, make, random_object, workload

QUOTA = "spec.resourceGroups.0.flavors.0.resources.0.nominalQuota"
QUEUE = make("ClusterQueue", spec={"resourceGroups": [group()]})


def test_the_example_in_the_manual_runs():
    [example] = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/api.md").read_text(), re.DOTALL)
    scope = {}
    exec(example, scope)
    assert scope["body"]["spec"]["namespaceSelector"] == {}


@pytest.mark.parametrize("module", [v1beta1, v1beta2])
@pytest.mark.parametrize("kind", [resource.kind for resource in resources.ALL])
def test_a_type_writes_back_what_it_read(module, kind):
    rng = random.Random(kind)
    for _ in range(10):
        obj = convert(random_object(rng, kind, "v1beta2"), V1BETA1 if module is v1beta1 else V1BETA2)
        assert getattr(module, kind).model_validate(obj).model_dump(mode="json", exclude_unset=True) == obj


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"spec.cohort": "lab"}, "spec.cohort\n  Extra inputs"),
        ({"spec.cohortName": "Lab"}, "spec.cohortName\n  String should match"),
        ({"spec.preemption.borrowWithinCohort.maxPriorityThreshold": "5"}, "valid integer"),
        ({"spec.preemption.borrowWithinCohort.maxPriorityThreshold": 2**31}, "less than 2147483648"),
        ({QUOTA: "2GB"}, "'2GB' is not a quantity: write '2G' or '2Gi'"),
        ({QUOTA: True}, "not a quantity"),
        ({"kind": "Cohort"}, "should be 'ClusterQueue'"),
        ({"apiVersion": V1BETA1}, "should be 'kueue.x-k8s.io/v1beta2'"),
    ],
)
def test_a_bad_field_is_refused_by_name(changes, complaint):
    with pytest.raises(ValidationError, match=complaint):
        v1beta2.ClusterQueue.model_validate(edited(QUEUE, changes))


def test_a_count_has_both_its_own_bound_and_its_width():
    for count in (-1, 2**31):
        with pytest.raises(ValidationError, match="count"):
            v1beta2.PodSet(count=count, template={})


def test_a_float_quantity_is_written_as_a_string():
    assert v1beta2.ResourceQuota(name="cpu", nominal_quota=0.5).to_json() == {"name": "cpu", "nominalQuota": "0.5"}


def test_times_are_written_in_whole_utc_seconds():
    given = condition("Active") | {"lastTransitionTime": "2026-01-01T14:00:00.75+02:00"}
    assert v1beta2.Condition.model_validate(given).to_json()["lastTransitionTime"] == "2026-01-01T12:00:00Z"


def test_templates_and_metadata_keep_what_we_do_not_know():
    obj = edited(workload(), {"spec.podSets.0.template.spec.future": {"a": None}, "metadata.managedFields": [{}]})
    assert v1beta2.Workload.model_validate(obj).to_json() == edited(obj, {"spec.active": True})


def test_the_webhooks_modules_do_not_load_pydantic():
    script = "import sys, kueue.api.conversion, kueue.api.validation; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
