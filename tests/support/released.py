"""This module takes an earlier release out of git history, so that a test can install it and run it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FIRST_RELEASE = "96ed024"


class Released:
    """The package as it was at a commit. It runs on the libraries that are installed today."""

    def __init__(self, commit, folder):
        """Skip the test if this checkout lacks the commit, as a shallow clone or a source archive does."""
        archive = subprocess.run(["git", "-C", ROOT, "archive", commit, "kueue"], capture_output=True)
        if archive.returncode:
            pytest.skip(f"git cannot give the release {commit}: {archive.stderr.decode().strip()}")
        folder.mkdir()
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        self._folder = folder
        # Without -P, Python would import today's package from the working directory.
        self._python = ("env", f"PYTHONPATH={folder}", sys.executable, "-P")
        self.command = (*self._python, "-m", "kueue")

    def manifests(self):
        script = "import json, kueue.install as install; print(json.dumps([install.__file__, install.manifests()]))"
        source, manifests = json.loads(subprocess.check_output([*self._python, "-c", script]))
        assert Path(source).is_relative_to(self._folder), f"the release was not the one imported, but {source}"
        return manifests
