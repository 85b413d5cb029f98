"""These tests check that the real kubectl finds and runs the plug-in."""

import pytest

from kueue import __version__
from tests.support import builders
from tests.support.live.cli import Shell, refusal, rows


async def test_an_administrator_drives_the_plugin(cluster, admin):
    assert (await admin.plugin("--help")).stdout.startswith("Usage: kubectl kueue ")
    assert (await admin.plugin("create", "lq", "a", "-c", "b", "-i")).returncode == 0
    listed = await admin.plugin("list", "lq", "--context", "kueue-sandbox")
    assert [row["CLUSTERQUEUE"] for row in rows(listed.stdout)] == ["b"]
    image = cluster.installation.pod_spec["containers"][0]["image"]
    assert await admin.out("version") == f"Client Version: v{__version__}\nKueue Controller Manager Image: {image}\n"
    assert 'no context named "other"' in refusal(await admin.run("list", "lq", "--context", "other"))


async def test_kubectl_gets_the_flags_and_gives_the_exit_code(cluster, admin):
    other = await cluster.new_namespace("other")
    queue = await cluster.create(builders.local_queue("a", "b", namespace=other))
    patch = '{"metadata": {"labels": {"seen": "yes"}}}'
    assert (await admin.plugin("-n", other, "patch", "lq", "a", "--type=merge", "-p", patch)).returncode == 0
    assert (await admin.plugin("get", "-n", other, "lq", "a", "-ojsonpath={..labels.seen}")).stdout == "yes"
    admin.environment["KUBE_EDITOR"] = "sed -i.bak s/seen:/edited:/"
    assert (await admin.plugin("edit", "lq", "a", "-n", other)).returncode == 0
    assert "edited=yes" in (await admin.plugin("describe", "lq", "a", "-n", other)).stdout
    assert (await admin.plugin("delete", "lq", "a")).returncode == 1
    assert (await admin.plugin("delete", "lq", "a", "-n", other)).returncode == 0
    await cluster.gone(queue)


async def test_a_namespaces_user_may_look_but_not_stop_a_queue(cluster, user):
    await cluster.create(builders.local_queue("main", "absent"), builders.workload("mine"))
    assert [row["NAME"] for row in rows((await user.plugin("list", "workload")).stdout)] == ["mine"]
    assert 'User "alice" cannot patch' in refusal(await user.plugin("stop", "lq", "main"))
    assert await user.out("version") == f"Client Version: v{__version__}\n"


@pytest.mark.usefixtures("admin")
async def test_a_user_with_no_role_gets_one_line(cluster):
    nobody = await Shell.of_user(cluster, "nobody")
    assert 'User "nobody" cannot list' in refusal(await nobody.plugin("top"))
    for line in ("list cq", "list lq", "list workload", "list rf", "stop job/a", "move job/a b", "create rf a"):
        assert 'User "nobody" cannot' in refusal(await nobody.run(*line.split())), line


async def test_kubectl_completes_commands_and_names(cluster, admin):
    await cluster.create(builders.local_queue("main", "x"), builders.job("train"))

    async def offered(*words):
        *lines, directive = (await admin.process("kubectl", "__complete", "kueue", *words)).stdout.splitlines()
        assert directive == ":4"
        return [line.partition("\t")[0] for line in lines]

    assert await offered("st") == ["stop"]
    assert await offered("stop", "lq", "") == ["main"]
    assert await offered("move", "job/t") == ["job/train"]
    assert await offered("list", "lq", "--context", "") == ["kueue-sandbox"]
    assert await offered("stop", "lq", "--token", "x", "--as", "nobody", "") == []


async def test_kubectl_reads_printed_yaml_back_as_the_same_object(cluster, admin):
    labels = {"a": "y", "b": "1e3", "c": "0o7", "d": "true", "e": "", "N": "1"}
    flag = "--node-labels=" + ",".join(f"{key}={value}" for key, value in labels.items())
    printed = await admin.out("create", "rf", cluster.name("odd"), flag, "--dry-run=client", "-o", "yaml")
    await cluster.kubectl("create", "-f", "-", stdin=printed)
    assert (await cluster.get(builders.flavor(cluster.name("odd"))))["spec"]["nodeLabels"] == labels
