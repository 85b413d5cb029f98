"""The manual's links lead somewhere, and the README's commands are ones that other tests run."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text()
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    """Each local link, as a file and an anchor."""
    found = re.findall(r"\]\(([^)#\s]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [((page.parent / (path or page.name)).resolve(), anchor) for path, anchor in found if "://" not in path]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file():
    assert [(page.name, target) for page in PAGES for target, _ in links(page) if not target.exists()] == []


def test_every_anchor_names_a_heading():
    anchored = [(page.name, target, anchor) for page in PAGES for target, anchor in links(page) if anchor]
    known = {target: anchors(target) for target in {target for _, target, _ in anchored}}
    assert anchored
    assert [(page, target.name, anchor) for page, target, anchor in anchored if anchor not in known[target]] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {target for target, _ in links(ROOT / "README.md")} == {ROOT / "README.md"}


@pytest.mark.parametrize(("target", "runs"), [("run", "kueue sandbox"), ("test", "pytest"), ("image", "build -t")])
def test_the_readmes_make_targets_exist(target, runs):
    assert f"make {target}" in README
    assert runs in subprocess.run(["make", "--dry-run", target], cwd=ROOT, capture_output=True, text=True).stdout


def test_the_readme_installs_as_the_tested_install_page_does():
    (command,) = re.findall(r"^helm install.*?(?=^```)", README, flags=re.MULTILINE | re.DOTALL)
    assert command in (ROOT / "docs/install.md").read_text()
