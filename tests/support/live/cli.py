"""This module runs the command line in tests, in this process or as a child."""

import asyncio
import json
import os
import re
import secrets
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from kueue.cli.main import root
from kueue.sandbox.programs import program

SCRIPTS = Path(sys.executable).parent


def invoke(*arguments, stdin="", **variables):
    """Run a command in this process. With no KUBECONFIG among the variables there is no cluster at all."""
    variables = {"KUBECONFIG": os.devnull, "KUBERNETES_SERVICE_HOST": None, **variables}
    return CliRunner().invoke(root, [str(each) for each in arguments], stdin, variables, catch_exceptions=False)


def refusal(result):
    """Check that the command failed with a one-line error, and return that line."""
    code = result.exit_code if hasattr(result, "exit_code") else result.returncode
    assert code == 1, result.stdout
    [line] = result.stderr.splitlines()
    assert line.startswith("Error: ")
    return line


def rows(table):
    """Each line of a table, as a dict by heading."""
    header, *lines = table.partition("\n\n")[0].splitlines()
    columns = list(re.finditer(r"\S+(?: \S+)*", header))
    ends = [each.start() for each in columns[1:]] + [None]
    return [
        {each[0]: line[each.start() : end].strip() for each, end in zip(columns, ends, strict=True)} for line in lines
    ]


class Shell:
    """One user's command line, whose context has the test's namespace."""

    def __init__(self, cluster, kubeconfig, kubectl):
        config = json.loads(kubeconfig.read_text())
        config["contexts"][0]["context"]["namespace"] = cluster.namespace
        self.kubeconfig = cluster.plane.folder / "private" / f"shell-{secrets.token_hex(4)}"
        self.kubeconfig.write_text(json.dumps(config))
        self.variables = {
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(cluster.plane.folder / "kubectl-cache"),
            "PATH": os.pathsep.join([str(SCRIPTS), str(kubectl.parent), os.environ["PATH"]]),
        }
        self.environment = {**os.environ, **self.variables}

    @classmethod
    async def of_administrator(cls, cluster):
        return cls(cluster, cluster.kubeconfig, await program("kubectl"))

    @classmethod
    async def of_user(cls, cluster, name, role=None):
        """The role is granted in the test's namespace alone."""
        if role:
            await cluster.kubectl("create", "rolebinding", name, f"--clusterrole={role}", f"--user={name}")
        return cls(cluster, cluster.plane.user_kubeconfig(name), await program("kubectl"))

    async def run(self, *arguments, **options):
        """In this process, which is far quicker than `plugin`."""
        return await asyncio.to_thread(invoke, *arguments, **self.variables | options)

    async def out(self, *arguments, **options):
        result = await self.run(*arguments, **options)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    async def json(self, *arguments):
        return json.loads(await self.out(*arguments, "-o", "json"))

    async def table(self, *arguments, **options):
        """Return the rows of the command's table, by name."""
        text = await self.out(*arguments, **options)
        return {row["NAME"]: row for row in rows(text)} if text else {}

    async def process(self, *command):
        options = {"env": self.environment, "input": "", "capture_output": True, "text": True}
        return await asyncio.to_thread(subprocess.run, command, **options)

    async def plugin(self, *arguments):
        return await self.process("kubectl", "kueue", *arguments)
