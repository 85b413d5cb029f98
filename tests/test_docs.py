"""The manual's links lead somewhere, and the README's commands are ones that other tests run."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text()
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])


def links(page):
    targets = re.findall(
        r"\]\(([^)#\s]+)[^)]*\)", re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    )
    return [(page.parent / target).resolve() for target in targets if "://" not in target]


def test_every_link_leads_to_a_file():
    assert [(page.name, target) for page in PAGES for target in links(page) if not target.exists()] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - set(links(ROOT / "README.md")) == {ROOT / "README.md"}


@pytest.mark.parametrize(("target", "runs"), [("run", "kueue sandbox"), ("test", "pytest"), ("image", "build -t")])
def test_the_readmes_make_targets_exist(target, runs):
    assert f"make {target}" in README
    assert runs in subprocess.run(["make", "--dry-run", target], cwd=ROOT, capture_output=True, text=True).stdout


def test_the_readme_installs_as_the_tested_install_page_does():
    (command,) = re.findall(r"^helm install.*?(?=^```)", README, flags=re.MULTILINE | re.DOTALL)
    assert command in (ROOT / "docs/install.md").read_text()
