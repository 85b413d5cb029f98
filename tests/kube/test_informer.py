"""These tests check that an informer stays equal to the API server through faults, and shows our own writes at once."""

import asyncio
import gc
import random
import time

import pytest

from kueue.kube.client.errors import Conflict, KubeError, Unreachable
from kueue.kube.client.rest import Client
from kueue.kube.informer.informer import Informer
from kueue.kube.informer.watch import WatchTiming
from kueue.objects import Resource, labels_of
from kueue.objects.builtin import CONFIG_MAPS, CRDS
from tests.support.waiting import consistently, eventually
from tests.support.widgets import WIDGETS, install

WATCH, LIST = "watch=true", "limit="


class Rig:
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
def rig(admin, proxied, namespace, spawn):
    return Rig(admin, proxied, namespace, spawn)


async def test_listeners_hear_of_each_change_once(rig):
    await rig.put("a", "1")
    informer = await rig.start()
    await rig.put("b", "1")
    await rig.put("b", "2")
    await rig.delete("a")
    assert await rig.settled() == [("a", None, "1"), ("b", None, "1"), ("b", "1", "2"), ("a", "1", None)]
    informer.get(rig.key("b"))["data"].clear()
    stored = informer.get(rig.key("b"))
    assert (stored["kind"], value(stored), "managedFields" in stored["metadata"]) == ("ConfigMap", "2", False)
    assert not any(map(gc.is_tracked, informer._records._records.values()))


async def test_selectors_and_indexes_follow_labels(rig):
    await rig.put("a", "1", labels={"team": "red"})
    await rig.put("b", "1", labels={"team": "red"})
    await rig.put("unlabelled", "1")
    informer = await rig.start(label_selector="team")
    informer.add_index("team", lambda obj: [labels_of(obj)["team"]])
    assert informer.by_index("team", "red") == [rig.key("a"), rig.key("b")]
    await rig.put("a", "1", labels={"team": "blue"})
    await rig.put("b", "1")
    await eventually(lambda: list(informer.keys()) == [rig.key("a")])
    assert (informer.by_index("team", "red"), informer.by_index("team", "blue")) == ([], [rig.key("a")])


async def test_a_metadata_informer_holds_no_body(admin, rig):
    await rig.put("a", "1")
    informer = Informer(admin, CONFIG_MAPS, namespace=rig.namespace, metadata_only=True)
    rig.spawn(informer.run())
    await informer.synced.wait()
    await rig.put("b", "1")
    await eventually(lambda: len(informer) == 2)
    assert [set(informer.get(rig.key(name))) for name in "ab"] == [{"apiVersion", "kind", "metadata"}] * 2


async def test_failing_callbacks_and_huge_objects_stall_nothing(rig, caplog):
    informer = await rig.start(slim=lambda obj: obj["absent"])
    informer.subscribe(lambda *_: 1 / 0)
    informer.add_index("broken", lambda obj: obj["absent"])
    huge = "<" * 900_000
    await rig.put("huge", huge)
    assert await rig.settled() == [("huge", None, huge)]
    assert {"Cannot slim an object", "A listener failed", "An index skipped an object"} <= set(caplog.messages)


async def test_a_dropped_watch_resumes_without_a_list(rig, proxy):
    informer = await rig.start()
    proxy.hold(WATCH)
    await rig.put("a", "1")
    proxy.refuse(WATCH, 500)
    proxy.drop_connections()
    proxy.silence(WATCH)
    assert await rig.settled() == [("a", None, "1")]
    assert (informer.health.lists, informer.health.failures >= 1) == (1, True)


async def test_a_silent_watch_is_replaced_at_its_deadline(rig, proxy):
    proxy.hold(WATCH)
    informer = Informer(rig.client, CONFIG_MAPS, namespace=rig.namespace, timing=WatchTiming(watch=1, watch_grace=0.3))
    rig.spawn(informer.run())
    await eventually(lambda: informer.health.failures)
    proxy.silence(WATCH)
    await rig.put("a", "1")
    await eventually(lambda: rig.key("a") in informer)
    assert "timed out" in informer.health.last_error


async def test_after_a_410_the_relist_reports_what_was_missed(rig, proxy):
    for name in ("changed", "deleted", "kept", "remade"):
        await rig.put(name, "1")
    await rig.start()
    rig.heard.clear()
    proxy.hold(WATCH)
    await rig.put("changed", "2")
    await rig.delete("deleted")
    await rig.delete("remade")
    await rig.put("remade", "2")
    proxy.refuse(WATCH, 410)
    proxy.drop_connections()
    proxy.silence(WATCH)
    expected = [("deleted", "1", None), ("changed", "1", "2"), ("remade", "1", None), ("remade", None, "2")]
    assert await rig.settled() == expected


async def test_the_servers_own_expiry_ends_a_watch(rig):
    await install(rig.admin)
    source = Informer(rig.admin, WIDGETS)._list_watch
    await asyncio.wait_for(source.follow("1", print), 60)
    assert (source.health.watches, source.health.failures) == (1, 0)


async def test_an_audit_finds_what_a_frozen_watch_missed(rig, proxy):
    await rig.put("a", "1")
    informer = await rig.start(timing=WatchTiming(audit=0.05))
    proxy.hold(WATCH)
    await rig.delete("a")
    await eventually(lambda: len(informer) == 0)


async def test_catching_up_reads_no_more_than_it_must(rig, proxy):
    before_start = time.monotonic()
    await rig.put("a", "1")
    informer = await rig.start()
    await informer.catch_up(since=before_start)
    assert proxy.count(LIST) == 1
    proxy.hold(WATCH)
    await rig.put("b", "1")
    await informer.catch_up("metadata.name=a")
    assert rig.key("b") not in informer
    await informer.catch_up("metadata.name=b")
    assert rig.key("b") in informer
    await rig.delete("a")
    await informer.catch_up()
    assert rig.key("a") not in informer
    await rig.delete("b")
    await informer.catch_up("metadata.name=b", expected=[rig.key("b")])
    assert rig.key("b") not in informer


async def test_an_optional_kind_waits_quietly_for_its_crd_and_outlives_it(rig, proxy):
    rig.resource = gadgets = Resource("example.com", "v1", "gadgets", "Gadget")
    informer = Informer(rig.client, gadgets, optional=True)
    rig.spawn(informer.run())
    await informer.synced.wait()
    await consistently(lambda: len(proxy.requests) == 1 and not informer.available, seconds=0.3)
    for _ in range(2):
        await install(rig.admin, gadgets)
        informer.retry_now()
        await rig.put("a", "1")
        await eventually(lambda: len(informer) == 1)
        await rig.admin.delete(CRDS, gadgets.qualified_name)
        await eventually(lambda: len(informer) == 0 and not informer.available)


@pytest.mark.parametrize(("group", "is_absent"), [("absent.example.com", True), ("apps", False)])
async def test_an_optional_kind_that_may_not_be_listed_is_absent_only_if_the_server_lacks_it(
    rig, control_plane, group, is_absent
):
    async with await Client.connect(control_plane.user_kubeconfig("nobody")) as client:
        informer = Informer(client, Resource(group, "v1", "deployments", "Deployment"), optional=True)
        rig.spawn(informer.run())
        await (
            eventually(informer.synced.is_set)
            if is_absent
            else consistently(lambda: not informer.synced.is_set(), seconds=0.3)
        )


async def test_own_writes_show_at_once_and_late_echoes_undo_nothing(rig, proxy):
    await rig.start()
    proxy.hold(WATCH)
    await rig.own_create("a", "1")
    await rig.own_patch("a", "2")
    await rig.own_patch("a", "2")
    await rig.own_delete("a")
    await rig.own_create("a", "3")
    expected = [("a", None, "1"), ("a", "1", "2"), ("a", "2", None), ("a", None, "3")]
    assert rig.heard == expected
    await rig.put("a", "4")
    proxy.release(WATCH)
    assert await rig.settled() == [*expected, ("a", "3", "4")]
    assert rig.informer._own.oldest_unechoed() is None


async def test_of_two_writes_from_one_base_only_the_first_is_sent(rig, proxy):
    await rig.put("a", "1")
    await rig.start()
    outcomes = await asyncio.gather(rig.own_patch("a", "2"), rig.own_patch("a", "3"), return_exceptions=True)
    assert (value(outcomes[0]), type(outcomes[1]), proxy.count("PATCH")) == ("2", Conflict, 1)


async def test_a_reply_that_the_watch_overtook_is_dropped(rig, proxy):
    await rig.put("patched", "1")
    await rig.start()
    proxy.hold("PATCH")
    proxy.hold("POST")
    writes = asyncio.gather(rig.own_patch("patched", "2"), rig.own_create("created", "1"))
    await eventually(lambda: len(rig.heard) == 3)
    await rig.put("patched", "3")
    await rig.delete("created")
    before = await rig.settled()
    proxy.release("PATCH")
    proxy.release("POST")
    await writes
    assert await rig.settled() == before
    assert (value(rig.informer.get(rig.key("patched"))), rig.key("created") in rig.informer) == ("3", False)


async def test_an_undecided_write_arrives_by_the_watch(rig, proxy):
    await rig.start()
    proxy.cut_after.append("POST")
    with pytest.raises(Unreachable):
        await rig.own_create("a", "1")
    assert await rig.settled() == [("a", None, "1")]


@pytest.mark.parametrize("resource", [CONFIG_MAPS, WIDGETS], ids=lambda resource: resource.kind)
async def test_removing_the_last_finalizer_removes_the_object(rig, proxy, resource):
    await install(rig.admin)
    rig.resource = resource
    await rig.put("a", "1", finalizers=["example.com/a", "example.com/b"])
    informer = await rig.start()
    proxy.hold(WATCH)
    await rig.own_delete("a")
    await rig.own_patch("a", "1", finalizers=["example.com/b"])
    assert rig.key("a") in informer
    await rig.own_patch("a", "1", finalizers=None)
    assert rig.key("a") not in informer
    before = list(rig.heard)
    proxy.release(WATCH)
    assert await rig.settled() == before
    assert informer._own.oldest_unechoed() is None


async def test_a_relist_older_than_own_writes_undoes_none(rig, proxy):
    await rig.put("patched", "1")
    await rig.put("deleted", "1")
    informer = await rig.start()
    proxy.hold(LIST)
    relist = asyncio.create_task(informer.catch_up())
    await eventually(lambda: proxy.holding)
    await rig.own_create("created", "1")
    await rig.own_patch("patched", "2")
    await rig.own_delete("deleted")
    before = list(rig.heard)
    proxy.release(LIST)
    await relist
    assert await rig.settled() == before


async def test_a_missing_echo_exposes_a_dead_watch(rig, proxy):
    informer = await rig.start(timing=WatchTiming(watch=600, echo=0.2))
    proxy.hold(WATCH)
    await rig.own_create("a", "1")
    await rig.delete("a")
    await eventually(lambda: len(informer) == 0)


@pytest.mark.parametrize("seed", range(3))
async def test_amid_other_writers_relists_and_drops_the_informer_ends_equal_to_the_server(rig, proxy, seed):
    informer, chance = await rig.start(timing=WatchTiming(echo=1)), random.Random(seed)

    async def act():
        name, text = chance.choice("abc"), str(chance.random())
        own = [rig.own_patch, rig.own_patch, lambda name, _: rig.own_delete(name)]
        own = own if rig.key(name) in informer else [rig.own_create]
        action = chance.choice([*own, *own, rig.put, lambda name, _: rig.delete(name), disturb])
        await action(name, text)

    async def disturb(*_):
        await informer.catch_up() if chance.random() < 0.8 else proxy.drop_connections()

    async def actor():
        for _ in range(30):
            outcome = (await asyncio.gather(act(), return_exceptions=True))[0]
            assert outcome is None or isinstance(outcome, KubeError)

    async def equal():
        listed = await rig.admin.list(CONFIG_MAPS, rig.namespace)
        stored = {rig.key(item["metadata"]["name"]): value(item) for item in listed}
        assert {key: value(informer.get(key)) for key in list(informer.keys())} == stored

    await asyncio.gather(*(actor() for _ in range(4)))
    await eventually(equal)
    last_heard = {}
    for name, old, new in rig.heard:
        assert last_heard.get(name) == old
        last_heard[name] = new


async def test_an_informer_survives_a_restart_of_the_api_server(control_plane, rig):
    await rig.start()
    await control_plane.restart_api_server()
    async with rig.admin.sibling() as rig.admin:
        await rig.put("a", "1")
        assert await rig.settled() == [("a", None, "1")]


async def test_a_page_size_holds_for_every_request_of_a_list(rig, proxy):
    for name in "abcde":
        await rig.put(name, name)
    informer = await rig.start(page_size=2)
    assert (len(informer), proxy.count(LIST)) == (5, 3)
