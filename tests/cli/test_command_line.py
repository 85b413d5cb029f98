"""These tests cover the parts of the command line that need no cluster."""

import json
import os
import socket
import subprocess
import sys

import pytest
import yaml

from kueue.cli.main import COMMANDS
from tests.support.live.cli import SCRIPTS, invoke, refusal


def drafted(*arguments):
    result = invoke("create", *arguments, "--dry-run=client", "-o", "json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["spec"]


def modules_loaded_by(*arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "kueue", *arguments], capture_output=True, text=True
    )
    assert result.returncode == 0
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_help_loads_no_command_and_no_heavy_library():
    heavy = {"asyncio", "aiohttp", "pydantic", "rich", "yaml"}
    loaded = modules_loaded_by("--help")
    assert {name for name in loaded if name.startswith("kueue")} == {
        "kueue",
        "kueue.cli",
        "kueue.cli.main",
        "kueue.cli.groups",
        "kueue.cli.lazy_imports",
    }
    assert not heavy & (loaded | modules_loaded_by("list", "workload", "--help") | modules_loaded_by("run", "--help"))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_that_the_help_command_shows_too(name):
    result = invoke(name, "--help")
    assert result.exit_code == 0
    assert result.stdout.startswith(f"Usage: kueue {name} ")
    assert invoke("help", name).stdout == result.stdout


def test_a_bare_group_shows_its_help_and_succeeds():
    result = invoke("list")
    assert (result.exit_code, result.stdout) == (0, invoke("list", "-h").stdout)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("lsit", "Did you mean 'list'"),
        ("list wl", "No such command 'wl'"),
        ("list cq --bogus", "--bogus"),
        ("list cq -o xml", "'xml' is not supported"),
        ("list cq -o jsonpath", "needs a template"),
        ("list cq -o json --template x", "cannot be used with -o json"),
        ("list cq -o go-template-file=absent", "cannot read the template absent"),
        ("list cq --request-timeout soon", "'soon' is not a duration"),
        ("list cq --as-user-extra x", "KEY=VALUE"),
        ("list lq -n ../x", "cannot be the name of a namespace"),
        ("list pods", "--for"),
        ("list cq --as-group a\x07", "cannot be sent in a header"),
        (f"list cq -o jsonpath-file={os.devnull}", "is empty"),
        ("create rf \udcff", "is not UTF-8"),
        pytest.param("create rf a --dry-run=client --template " + "x" * 30_001, "at most 30000 bytes", id="long"),
        ("list cq", "no cluster is configured"),
        ("list cq --kubeconfig absent", "cannot read absent"),
        ("--context x sandbox", "--context cannot come before 'sandbox'"),
        ("create lq a", "--clusterqueue"),
        ("create cq a --dry-run=maybe", "'maybe'"),
        ("create cq a --nominal-quota cpu=1", "FLAVOR:RESOURCE=QUANTITY"),
        ("create cq a --nominal-quota f:memory=2GB", "write '2G' or '2Gi'"),
        ("create cq a --nominal-quota f:cpu=1,5", "'5' is not of the form"),
        ("create cq a --nominal-quota f:cpu=-1", "negative"),
        ("create cq a --nominal-quota f:cpu=1;cpu=2", "twice"),
        ("create cq a --nominal-quota f:cpu=1,g:cpu=1;memory=1", "f and g both have cpu"),
        ("create rf a --node-labels x", "KEY=VALUE"),
        ("create rf a --node-taints k=v", "KEY[=VALUE]:EFFECT"),
        ("create rf a --tolerations k:Never", "'Never' is not an effect"),
        ("create rf a --tolerations =v", "is not of the form"),
        ("delete workload", "Name the Workloads or pass --all"),
        ("delete workload a --all", "not both"),
        ("delete workload a -A", "needs --all"),
        ("stop job/", "TYPE/NAME"),
        ("set quota a", "Pass --nominal-quota"),
        ("set quota a --nominal-quota f:cpu=none", "not a quantity"),
        ("top --interval 0", "at least"),
    ],
)
def test_a_wrong_command_line_fails_with_one_line_that_names_the_cause(line, named):
    assert named in refusal(invoke(*line.split()))


def test_a_cluster_that_does_not_answer_is_one_line():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{unheard.getsockname()[1]}"
        assert refusal(invoke("top", "--server", server)).startswith(f"Error: cannot reach {server}")
        unheard.listen()
        assert "timed out" in refusal(invoke("list", "cq", "--server", server, "--request-timeout=100ms"))


def test_what_needs_kubectl_says_so_when_there_is_none(tmp_path):
    assert "needs kubectl" in refusal(invoke("get", "cq", PATH=str(tmp_path)))


def test_flavors_with_the_same_resources_form_one_group_in_one_order():
    quotas = ["--nominal-quota", "a:cpu=9;memory=36Gi,g:example.com/gpu=2", "--nominal-quota", "b:memory=1Gi;cpu=1"]
    spec = drafted("cq", "q", "--cohort=all", *quotas, "--borrowing-limit=b:cpu=2", "--lending-limit=a:cpu=500m")
    shared, gpus = spec["resourceGroups"]
    assert (shared["coveredResources"], gpus["coveredResources"]) == (["cpu", "memory"], ["example.com/gpu"])
    assert shared["flavors"][0]["resources"][0] == {"name": "cpu", "nominalQuota": "9", "lendingLimit": "500m"}
    assert shared["flavors"][1]["resources"] == [
        {"name": "cpu", "nominalQuota": "1", "borrowingLimit": "2"},
        {"name": "memory", "nominalQuota": "1Gi"},
    ]


def test_a_quota_may_be_a_decimal_and_may_end_with_a_semicolon():
    [group] = drafted("cq", "q", "--nominal-quota=a:cpu=1.5;memory=1.5Gi;")["resourceGroups"]
    assert [each["nominalQuota"] for each in group["flavors"][0]["resources"]] == ["1.5", "1.5Gi"]


def test_a_resource_with_only_a_limit_has_no_quota_of_its_own():
    [group] = drafted("cq", "q", "--borrowing-limit=a:cpu=2")["resourceGroups"]
    assert group["flavors"][0]["resources"] == [{"name": "cpu", "nominalQuota": "0", "borrowingLimit": "2"}]


def test_a_cluster_queue_is_open_to_all_namespaces_unless_a_selector_is_given():
    assert drafted("cq", "q")["namespaceSelector"] == {}
    assert drafted("cq", "q", "--namespace-selector", "a=1,b=")["namespaceSelector"] == {
        "matchLabels": {"a": "1", "b": ""}
    }


def test_taints_and_tolerations_take_each_short_form():
    spec = drafted("rf", "f", "--node-taints=a=1:NoSchedule,b:NoExecute", "--tolerations=c=2,d,:PreferNoSchedule")
    assert spec["nodeTaints"] == [
        {"key": "a", "value": "1", "effect": "NoSchedule"},
        {"key": "b", "effect": "NoExecute"},
    ]
    assert spec["tolerations"] == [
        {"key": "c", "value": "2", "operator": "Equal"},
        {"key": "d", "operator": "Exists"},
        {"effect": "PreferNoSchedule", "operator": "Exists"},
    ]


@pytest.mark.parametrize(
    "line",
    [
        "-n team create lq a -c b -i --dry-run=client -o yaml",
        "create -n team --dry-run client -oyaml lq -c b a -i",
        "-n other create lq a -n=team -c=b --ignore-unknown-cq=true -o=yaml --dry-run",
    ],
)
def test_flags_may_stand_anywhere_and_in_go_spellings(line):
    queue = yaml.safe_load(invoke(*line.split()).stdout)
    assert (queue["metadata"], queue["spec"]) == ({"name": "a", "namespace": "team"}, {"clusterQueue": "b"})


@pytest.mark.parametrize("form", ["json", "yaml", "name"])
def test_no_output_form_carries_a_control_character(form):
    printed = invoke("create", "rf", "a\x1b]0;\x9b\u202e", "--dry-run=client", "-o", form).stdout
    assert "]0;" in printed
    assert printed.replace("\n", "").isprintable()


def test_a_closed_pipe_ends_the_command_in_silence():
    reading, writing = os.pipe()
    os.close(reading)
    command = [SCRIPTS / "kueue", "create", "rf", "a", "--dry-run=client"]
    result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (1, b"")


def test_bash_completes_with_the_printed_script():
    script = """source <(kueue completion bash); COMP_WORDS=(kueue list lo); COMP_CWORD=2
        _kueue_completion kueue; echo "${COMPREPLY[@]}" """
    path = os.pathsep.join([str(SCRIPTS), os.environ["PATH"]])
    result = subprocess.run(["bash", "-c", script], env={**os.environ, "PATH": path}, capture_output=True, text=True)
    assert result.stdout == "localqueue\n", result.stderr


@pytest.mark.parametrize("shell", ["fish", "powershell", "zsh"])
def test_each_other_shell_has_a_script_that_calls_back(shell):
    assert f"{shell}_complete" in invoke("completion", shell).stdout
