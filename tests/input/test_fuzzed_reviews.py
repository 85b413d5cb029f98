"""Every review gets a verdict that names the cause, whatever shape the object has."""

import base64
import logging

import jsonpatch
import orjson
import pytest

from kueue.api import resources
from kueue.install.webhooks import CONVERSION_PATH, OWN_HOOKS, Hook
from kueue.objects.builtin import JOBS as BATCH_JOBS
from tests.support import api_objects, reviews
from tests.support import builders as b
from tests.support.fuzz import chances, damaged_json, damaged_text, positions
from tests.support.live.cluster import resource_of


@pytest.fixture(scope="module")
async def webhooks():
    async with reviews.webhooks() as served:
        yield served


@pytest.fixture
def faults(caplog):
    """An error that only the webhook's catch-all handler caught names no field."""
    caplog.set_level(logging.WARNING)
    return lambda: [record.exc_text for record in caplog.records if "cannot be read" in record.msg]


def retyped_nothing(chance, spec):
    """Damage the object only as the API server would allow: every value keeps its type, and none is removed."""
    spec = orjson.loads(orjson.dumps(spec))
    holder, key = chance.choice([(holder, key) for holder, key in positions(spec) if type(holder[key]) in (str, int)])
    is_text = isinstance(holder[key], str)
    holder[key] = damaged_text(chance, [holder[key]]) if is_text else chance.choice([-1, 0, 10**5, 2**31 - 1])
    if key == "cpu":
        holder[key] = chance.choice(["1e999", "0", "9" * 70])
    return spec


async def both_steps(webhooks, obj, old):
    mutation = await webhooks.review("mutate", obj, old)
    if "patch" in mutation:
        placed = {**obj, "metadata": {"namespace": "team", **obj["metadata"]}}
        obj = jsonpatch.apply_patch(placed, orjson.loads(base64.b64decode(mutation["patch"])))
    verdict = await webhooks.review("validate", obj, old) if mutation["allowed"] else mutation
    assert verdict["allowed"] or verdict["status"]["details"]["causes"][0]["field"]
    return verdict["allowed"]


@pytest.mark.parametrize("kind", reviews.JOBS)
async def test_a_damaged_job_gets_a_verdict(webhooks, faults, kind):
    good = reviews.JOBS[kind]
    assert await both_steps(webhooks, good, None)
    damage = damaged_json if "." in resource_of(good).group else retyped_nothing
    for chance in chances(40):
        damaged = good | {"spec": damage(chance, good["spec"])}
        obj, old = chance.choice([(damaged, None), (damaged, good), (good, damaged), (damaged, damaged)])
        await both_steps(webhooks, obj, old)
        assert not faults(), damaged


@pytest.mark.parametrize(
    "hook", [each for each in OWN_HOOKS if each.resource in resources.ALL], ids=lambda hook: hook.path
)
async def test_a_damaged_object_of_ours_gets_a_verdict(webhooks, faults, hook):
    """A mutating webhook may be sent anything. A validating one gets what fits the schema."""
    for chance in chances(40):
        good = api_objects.random_object(chance, hook.resource.kind, "v1beta2")
        parts = {"spec": {}, "filler": "a"} | {name: good[name] for name in ("spec", "status") if name in good}
        for pod_set in parts["spec"].get("podSets", ()):
            pod_set["template"] = damaged_json(chance, b.pod_template({"cpu": 1}, nodeSelector={"a": "b"}))
        damaged = good | (damaged_json if hook.action == "mutate" else retyped_nothing)(chance, parts)
        await webhooks.review(hook.action, damaged, chance.choice([None, good]))
        assert not faults(), damaged


@pytest.mark.parametrize("resource", resources.ALL, ids=lambda each: each.kind)
async def test_a_damaged_object_is_converted_or_the_failure_names_its_kind(webhooks, resource):
    for chance in chances(40):
        source, target = chance.sample(["v1beta1", "v1beta2"], 2)
        good = api_objects.random_object(chance, resource.kind, source)
        damaged = good | damaged_json(chance, {name: good[name] for name in ("spec", "status") if name in good})
        reply = await webhooks.convert(damaged, f"{resources.GROUP}/{target}")
        if reply["result"]["status"] == "Success":
            assert [each["metadata"] for each in reply["convertedObjects"]] == [good["metadata"]]
        else:
            assert f"this {resource.kind} does not fit" in reply["result"]["message"]


@pytest.mark.parametrize("path", [CONVERSION_PATH, Hook("mutate", BATCH_JOBS).path, OWN_HOOKS[0].path])
async def test_a_damaged_envelope_is_answered_or_is_a_bad_request(webhooks, path):
    obj = b.make(resources.CLUSTER_QUEUES, "a", namespace="team", spec={})
    request = {"uid": "1", "object": obj, "oldObject": obj, "objects": [obj], "desiredAPIVersion": obj["apiVersion"]}
    good = {"apiVersion": "v1", "kind": "Review", "request": request | {"userInfo": {"username": "ada"}}}
    statuses = set()
    for chance in chances(100):
        text = orjson.dumps(damaged_json(chance, good)).decode()
        body = damaged_text(chance, [text]) if chance.random() < 0.3 else text
        async with webhooks.client.post(path, data=body.encode()) as reply:
            statuses.add(reply.status)
            assert reply.status in (200, 400), body
    assert statuses == {200, 400}
