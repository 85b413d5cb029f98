"""These tests check that an informer stays equal to the API server through faults, and shows our own writes at once."""

import asyncio
import gc
import random
import time

import pytest

from kueue.kube.client.errors import Conflict, KubeError, Unreachable
from kueue.kube.informer.informer import Informer
from kueue.kube.informer.watch import WatchTiming
from kueue.objects import Resource, labels_of
from kueue.objects.builtin import CONFIG_MAPS, CRDS
from tests.support.waiting import consistently, eventually
from tests.support.widgets import WIDGETS, install

WATCH, LIST = "watch=true", "limit="


class Scene:
    """This holds an informer behind the proxy and what its listener heard, and writes as us or as others."""

    def __init__(self, admin, client, namespace, spawn):
        self.admin, self.client, self.namespace, self.spawn = admin, client, namespace, spawn
        self.resource = CONFIG_MAPS
        self.heard = []

    async def start(self, **options):
        self.informer = Informer(self.client, self.resource, namespace=self.namespace, **options)
        self.informer.subscribe(lambda key, old, new: self.heard.append((key.split("/")[1], value(old), value(new))))
        self.spawn(self.informer.run())
        await eventually(lambda: self.informer.health.connected)
        return self.informer

    def key(self, name):
        return f"{self.namespace}/{name}"

    def body(self, name, text, **metadata):
        return {"metadata": {"namespace": self.namespace, "name": name, **metadata}, "data": {"value": text}}

    async def put(self, name, text, **metadata):
        return await self.admin.apply(self.resource, self.body(name, text, **metadata), "other")

    async def delete(self, name):
        await self.admin.delete(self.resource, self.key(name))

    async def own_create(self, name, text):
        return await self.informer.write(
            self.key(name), None, lambda: self.client.create(self.resource, self.body(name, text))
        )

    async def own_patch(self, name, text, **metadata):
        key = self.key(name)
        base = self.informer.version_of(key)
        patch = self.body(name, text, resourceVersion=base, **metadata)
        return await self.informer.write(key, base, lambda: self.client.merge_patch(self.resource, key, patch))

    async def own_delete(self, name):
        key = self.key(name)
        base = self.informer.version_of(key)
        await self.informer.write(key, base, lambda: self.client.delete(self.resource, key, resource_version=base))

    async def settled(self):
        """What was heard up to the present: the watch has delivered a marker that was written after it."""
        marker = str(time.monotonic())
        await self.put("marker", marker)
        await eventually(lambda: value(self.informer.get(self.key("marker"))) == marker)
        return [change for change in self.heard if change[0] != "marker"]


def value(obj):
    return obj and obj["data"]["value"]


@pytest.fixture
def scene(admin, proxied, namespace, spawn):
    return Scene(admin, proxied, namespace, spawn)


async def test_listeners_hear_of_each_change_once(scene):
    await scene.put("a", "1")
    informer = await scene.start()
    await scene.put("b", "1")
    await scene.put("b", "2")
    await scene.delete("a")
    assert await scene.settled() == [("a", None, "1"), ("b", None, "1"), ("b", "1", "2"), ("a", "1", None)]
    informer.get(scene.key("b"))["data"].clear()
    stored = informer.get(scene.key("b"))
    assert (stored["kind"], value(stored), "managedFields" in stored["metadata"]) == ("ConfigMap", "2", False)
    assert not any(map(gc.is_tracked, informer._records.values()))


async def test_selectors_and_indexes_follow_labels(scene):
    await scene.put("a", "1", labels={"team": "red"})
    await scene.put("b", "1", labels={"team": "red"})
    await scene.put("unlabelled", "1")
    informer = await scene.start(label_selector="team")
    informer.add_index("team", lambda obj: [labels_of(obj)["team"]])
    assert informer.by_index("team", "red") == [scene.key("a"), scene.key("b")]
    await scene.put("a", "1", labels={"team": "blue"})
    await scene.put("b", "1")
    await eventually(lambda: list(informer.keys()) == [scene.key("a")])
    assert (informer.by_index("team", "red"), informer.by_index("team", "blue")) == ([], [scene.key("a")])


async def test_a_metadata_informer_holds_no_body(admin, scene):
    await scene.put("a", "1")
    informer = Informer(admin, CONFIG_MAPS, namespace=scene.namespace, metadata_only=True)
    scene.spawn(informer.run())
    await informer.synced.wait()
    await scene.put("b", "1")
    await eventually(lambda: len(informer) == 2)
    assert [set(informer.get(scene.key(name))) for name in "ab"] == [{"apiVersion", "kind", "metadata"}] * 2


async def test_failing_callbacks_and_huge_objects_stall_nothing(scene, caplog):
    informer = await scene.start(slim=lambda obj: obj["absent"])
    informer.subscribe(lambda *_: 1 / 0)
    informer.add_index("broken", lambda obj: obj["absent"])
    huge = "<" * 900_000
    await scene.put("huge", huge)
    assert await scene.settled() == [("huge", None, huge)]
    assert {"Cannot slim an object", "A listener failed", "An index skipped an object"} <= set(caplog.messages)


async def test_a_dropped_watch_resumes_without_a_list(scene, proxy):
    informer = await scene.start()
    proxy.hold(WATCH)
    await scene.put("a", "1")
    proxy.refuse(WATCH, 500)
    proxy.drop_connections()
    proxy.silence(WATCH)
    assert await scene.settled() == [("a", None, "1")]
    assert (informer.health.lists, informer.health.failures >= 1) == (1, True)


async def test_a_silent_watch_is_replaced_at_its_deadline(scene, proxy):
    proxy.hold(WATCH)
    informer = Informer(
        scene.client, CONFIG_MAPS, namespace=scene.namespace, timing=WatchTiming(watch=1, watch_grace=0.3)
    )
    scene.spawn(informer.run())
    await eventually(lambda: informer.health.failures)
    proxy.silence(WATCH)
    await scene.put("a", "1")
    await eventually(lambda: scene.key("a") in informer)
    assert "timed out" in informer.health.last_error


async def test_after_a_410_the_relist_reports_what_was_missed(scene, proxy):
    for name in ("changed", "deleted", "kept", "remade"):
        await scene.put(name, "1")
    await scene.start()
    scene.heard.clear()
    proxy.hold(WATCH)
    await scene.put("changed", "2")
    await scene.delete("deleted")
    await scene.delete("remade")
    await scene.put("remade", "2")
    proxy.refuse(WATCH, 410)
    proxy.drop_connections()
    proxy.silence(WATCH)
    expected = [("deleted", "1", None), ("changed", "1", "2"), ("remade", "1", None), ("remade", None, "2")]
    assert await scene.settled() == expected


async def test_the_servers_own_expiry_ends_a_watch(scene):
    await install(scene.admin)
    source = Informer(scene.admin, WIDGETS)._list_watch
    await asyncio.wait_for(source.follow("1", print), 60)
    assert (source.health.watches, source.health.failures) == (1, 0)


async def test_an_audit_finds_what_a_frozen_watch_missed(scene, proxy):
    await scene.put("a", "1")
    informer = await scene.start(timing=WatchTiming(audit=0.05))
    proxy.hold(WATCH)
    await scene.delete("a")
    await eventually(lambda: len(informer) == 0)


async def test_catching_up_reads_no_more_than_it_must(scene, proxy):
    before_start = time.monotonic()
    await scene.put("a", "1")
    informer = await scene.start()
    await informer.catch_up(since=before_start)
    assert proxy.count(LIST) == 1
    proxy.hold(WATCH)
    await scene.put("b", "1")
    await informer.catch_up("metadata.name=a")
    assert scene.key("b") not in informer
    await informer.catch_up("metadata.name=b")
    assert scene.key("b") in informer
    await scene.delete("a")
    await informer.catch_up()
    assert scene.key("a") not in informer
    await scene.delete("b")
    await informer.catch_up("metadata.name=b", expected=[scene.key("b")])
    assert scene.key("b") not in informer


async def test_an_optional_kind_waits_quietly_for_its_crd_and_outlives_it(scene, proxy):
    scene.resource = gadgets = Resource("example.com", "v1", "gadgets", "Gadget")
    informer = Informer(scene.client, gadgets, optional=True)
    scene.spawn(informer.run())
    await informer.synced.wait()
    await consistently(lambda: len(proxy.requests) == 1 and not informer.available, seconds=0.3)
    for _ in range(2):
        await install(scene.admin, gadgets)
        informer.retry_now()
        await scene.put("a", "1")
        await eventually(lambda: len(informer) == 1)
        await scene.admin.delete(CRDS, gadgets.qualified_name)
        await eventually(lambda: len(informer) == 0 and not informer.available)


async def test_own_writes_show_at_once_and_late_echoes_undo_nothing(scene, proxy):
    await scene.start()
    proxy.hold(WATCH)
    await scene.own_create("a", "1")
    await scene.own_patch("a", "2")
    await scene.own_patch("a", "2")
    await scene.own_delete("a")
    await scene.own_create("a", "3")
    expected = [("a", None, "1"), ("a", "1", "2"), ("a", "2", None), ("a", None, "3")]
    assert scene.heard == expected
    await scene.put("a", "4")
    proxy.release(WATCH)
    assert await scene.settled() == [*expected, ("a", "3", "4")]
    assert scene.informer._own.oldest_unechoed() is None


async def test_of_two_writes_from_one_base_only_the_first_is_sent(scene, proxy):
    await scene.put("a", "1")
    await scene.start()
    outcomes = await asyncio.gather(scene.own_patch("a", "2"), scene.own_patch("a", "3"), return_exceptions=True)
    assert (value(outcomes[0]), type(outcomes[1]), proxy.count("PATCH")) == ("2", Conflict, 1)


async def test_a_reply_that_the_watch_overtook_is_dropped(scene, proxy):
    await scene.put("patched", "1")
    await scene.start()
    proxy.hold("PATCH")
    proxy.hold("POST")
    writes = asyncio.gather(scene.own_patch("patched", "2"), scene.own_create("created", "1"))
    await eventually(lambda: len(scene.heard) == 3)
    await scene.put("patched", "3")
    await scene.delete("created")
    before = await scene.settled()
    proxy.release("PATCH")
    proxy.release("POST")
    await writes
    assert await scene.settled() == before
    assert (value(scene.informer.get(scene.key("patched"))), scene.key("created") in scene.informer) == ("3", False)


async def test_an_undecided_write_arrives_by_the_watch(scene, proxy):
    await scene.start()
    proxy.cut_after.append("POST")
    with pytest.raises(Unreachable):
        await scene.own_create("a", "1")
    assert await scene.settled() == [("a", None, "1")]


@pytest.mark.parametrize("resource", [CONFIG_MAPS, WIDGETS], ids=lambda resource: resource.kind)
async def test_removing_the_last_finalizer_removes_the_object(scene, proxy, resource):
    await install(scene.admin)
    scene.resource = resource
    await scene.put("a", "1", finalizers=["example.com/a", "example.com/b"])
    informer = await scene.start()
    proxy.hold(WATCH)
    await scene.own_delete("a")
    await scene.own_patch("a", "1", finalizers=["example.com/b"])
    assert scene.key("a") in informer
    await scene.own_patch("a", "1", finalizers=None)
    assert scene.key("a") not in informer
    before = list(scene.heard)
    proxy.release(WATCH)
    assert await scene.settled() == before
    assert informer._own.oldest_unechoed() is None


async def test_a_relist_older_than_own_writes_undoes_none(scene, proxy):
    await scene.put("patched", "1")
    await scene.put("deleted", "1")
    informer = await scene.start()
    proxy.hold(LIST)
    relist = asyncio.create_task(informer.catch_up())
    await eventually(lambda: proxy.holding)
    await scene.own_create("created", "1")
    await scene.own_patch("patched", "2")
    await scene.own_delete("deleted")
    before = list(scene.heard)
    proxy.release(LIST)
    await relist
    assert await scene.settled() == before


async def test_a_missing_echo_exposes_a_dead_watch(scene, proxy):
    informer = await scene.start(timing=WatchTiming(watch=600, echo=0.2))
    proxy.hold(WATCH)
    await scene.own_create("a", "1")
    await scene.delete("a")
    await eventually(lambda: len(informer) == 0)


@pytest.mark.parametrize("seed", range(3))
async def test_amid_other_writers_relists_and_drops_the_informer_ends_equal_to_the_server(scene, proxy, seed):
    informer, chance = await scene.start(timing=WatchTiming(echo=1)), random.Random(seed)

    async def act():
        name, text = chance.choice("abc"), str(chance.random())
        own = [scene.own_patch, scene.own_patch, lambda name, _: scene.own_delete(name)]
        own = own if scene.key(name) in informer else [scene.own_create]
        action = chance.choice([*own, *own, scene.put, lambda name, _: scene.delete(name), disturb])
        await action(name, text)

    async def disturb(*_):
        await informer.catch_up() if chance.random() < 0.8 else proxy.drop_connections()

    async def actor():
        for _ in range(30):
            outcome = (await asyncio.gather(act(), return_exceptions=True))[0]
            assert outcome is None or isinstance(outcome, KubeError)

    async def equal():
        listed = await scene.admin.list(CONFIG_MAPS, scene.namespace)
        stored = {scene.key(item["metadata"]["name"]): value(item) for item in listed}
        assert {key: value(informer.get(key)) for key in list(informer.keys())} == stored

    await asyncio.gather(*(actor() for _ in range(4)))
    await eventually(equal)
    last_heard = {}
    for name, old, new in scene.heard:
        assert last_heard.get(name) == old
        last_heard[name] = new


async def test_an_informer_survives_a_restart_of_the_api_server(control_plane, scene):
    await scene.start()
    await control_plane.restart_api_server()
    async with scene.admin.sibling() as scene.admin:
        await scene.put("a", "1")
        assert await scene.settled() == [("a", None, "1")]
