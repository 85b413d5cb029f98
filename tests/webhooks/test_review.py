"""These tests cover the AdmissionReview protocol, whatever the handler."""

import base64

import jsonpatch
import orjson
import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from kueue.objects.patches import clone
from kueue.webhooks.review import MAX_DEPTH, admission_route
from tests.support import builders, reviews
from tests.support.fuzz import chances, damaged_json


@pytest.fixture
async def edit():
    """Reviews an object with a handler that turns it into another."""
    wanted = {}

    async def handler(review):
        review.obj.clear()
        review.obj.update(clone(wanted))

    async def edit(before, after):
        wanted.clear()
        wanted.update(after)
        return await reviews.Webhooks(client, None).post("/", object=before)

    app = web.Application()
    app.router.add_post("/", admission_route(handler, mutates=True))
    async with TestClient(TestServer(app)) as client:
        yield edit


async def test_the_patch_makes_exactly_the_handlers_edit(edit):
    job = builders.job("a")
    pairs = [({"suspend": 1, "same": {}}, {"suspend": True, "same": {}}), ({"a": {"b": 1}}, {"a": {"b": 1, "c": 1}})]
    pairs += [(job["spec"], damaged_json(chance, job["spec"])) for chance in chances(100)]
    for specs in pairs:
        before, after = (job | {"spec": spec} for spec in specs)
        patch = orjson.loads(base64.b64decode((await edit(before, after)).get("patch", "W10=")))
        made = jsonpatch.apply_patch(before, patch)
        assert orjson.dumps(made, option=orjson.OPT_SORT_KEYS) == orjson.dumps(after, option=orjson.OPT_SORT_KEYS)


@pytest.mark.parametrize(("opening", "core", "closing"), [("[", "[]", "]"), ('{"{}":', "{}", "}")])
async def test_nesting_is_refused_just_past_the_limit(edit, opening, core, closing):
    for levels in (MAX_DEPTH, MAX_DEPTH + 1):
        obj = {"metadata": {}, "spec": orjson.loads(opening * (levels - 2) + core + closing * (levels - 2))}
        assert (await edit(obj, obj))["allowed"] == (levels == MAX_DEPTH)
