"""This pytest plug-in fails a run of the whole suite if the manager has an RBAC permission that no test made it use.

The API servers' audit logs say what it used. `python -m tests.rights FOLDER...` reads those of earlier runs.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import orjson
import pytest

import kueue
import kueue.install
from kueue.api.frameworks import FRAMEWORKS, POD_PARENTS
from kueue.install.naming import Install

# The same code and the same lines of the chart serve each of these, so a use for one counts for all.
_JOB_KINDS = {
    (each.group, each.plural) for name, each in FRAMEWORKS.items() if name not in ("pod", "batch/job", *POD_PARENTS)
}
_ANY_JOB_KIND = ("<job group>", "<job kind>")
_UNUSED = pytest.StashKey()


class Right(NamedTuple):
    verb: str
    group: str
    resource: str
    namespace: str = ""  # In a grant, empty means any, and so does no name.
    names: tuple = ()

    def covers(self, use):
        named = not self.names or bool(set(use.names) & set(self.names))
        return self._action() == use._action() and self.namespace in ("", use.namespace) and named

    def _action(self):
        plural, _, subresource = self.resource.partition("/")
        kind = self.group, plural
        return self.verb, _ANY_JOB_KIND if kind in _JOB_KINDS else kind, subresource


def granted(manifests):
    """Yield each role's name with each of its permissions, for the shipped roles that are bound to the manager."""
    account = Install().username.rpartition(":")[2]
    bound = {
        each["roleRef"]["name"]
        for each in manifests
        if any(subject["name"] == account for subject in each.get("subjects", ()))
    }
    for role in (each for each in manifests if "rules" in each and each["metadata"]["name"] in bound):
        for rule in role["rules"]:
            where = role["metadata"].get("namespace", ""), tuple(rule.get("resourceNames", ()))
            for group in rule["apiGroups"]:
                for resource in rule["resources"]:
                    yield from ((role["metadata"]["name"], Right(v, group, resource, *where)) for v in rule["verbs"])


def uses(event):
    """Yield the permissions that the API server checked for one request."""
    target, code = event.get("objectRef"), event.get("responseStatus", {}).get("code")
    if not target or code == 403 or not event.get("userAgent", "").startswith(f"kueue/{kueue.__version__}"):
        return
    resource = "/".join(filter(None, (target["resource"], target.get("subresource"))))
    use = Right(event["verb"], target.get("apiGroup", ""), resource, target.get("namespace", ""), (target.get("name"),))
    yield use
    if (use.verb, code) == ("patch", 201):  # A server-side apply that made the object.
        yield use._replace(verb="create")
    if (use.verb, use.resource, code) == ("create", "workloads", 201):
        # It blocks its owner's deletion, and its name begins with the owner's kind.
        owner = {"job": ("batch", "jobs"), "pod": ("", "pods")}.get(target["name"].partition("-")[0])
        yield from [Right("update", owner[0], f"{owner[1]}/finalizers")] if owner else ()


def used_in(folders):
    found, marker = set(), f'"user":{{"username":"{Install().username}"'.encode()
    for path in {path.resolve() for folder in folders for path in folder.rglob("audit.log")}:
        with path.open("rb") as log:
            whole_lines = (line for line in log if marker in line and line.endswith(b"}\n"))
            found.update(use for line in whole_lines for use in uses(orjson.loads(line)))
    return found


def unused(manifests, used):
    return [
        f"{role}: {right.verb} {right.resource} (group {right.group!r})"
        for role, right in granted(manifests)
        if not any(right.covers(use) for use in used if use.verb == right.verb)
    ]


def is_whole_run(session, status):
    """Some tests skip without the outside data, or on another release of Kubernetes."""
    from tests.support.live.kubernetes_version import MINOR
    from tests.support.shared import SHARED

    config = session.config
    narrowing = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "collectonly", "cluster")
    if hasattr(config, "workerinput") or any(config.getoption(name, None) for name in narrowing):
        return False
    ran_to_the_end = status in (0, 1) and not (session.shouldstop or session.shouldfail)
    return config.args_source == config.ArgsSource.TESTPATHS and ran_to_the_end and SHARED.is_dir() and MINOR >= 34


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session, exitstatus):
    if is_whole_run(session, exitstatus):
        used = used_in([session.config._tmp_path_factory.getbasetemp()])
        session.config.stash[_UNUSED] = found = unused(kueue.install.manifests(), used)
        if found:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    if found := config.stash.get(_UNUSED, None):
        terminalreporter.section("FAILED: rights of the manager that no test used", red=True)
        terminalreporter.line("\n".join([*found, "Test each, or take it out of the chart's rbac/manager.yaml."]))


if __name__ == "__main__":
    sys.exit("\n".join(unused(kueue.install.manifests(), used_in(map(Path, sys.argv[1:])))) or None)
