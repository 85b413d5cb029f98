"""These tests keep docs/job-kinds.md true to the adapter protocol and to the examples."""

import re

from kueue.jobs import Adapter
from tests.support.kinds import OWN_KINDS

ROOT = OWN_KINDS.parents[1]
PAGE = (ROOT / "docs" / "job-kinds.md").read_text()


def test_the_page_shows_the_examples_that_the_conformance_test_runs():
    shown = re.findall(r"<!-- (\S+) -->\n```\w+\n(.*?)```", PAGE, re.DOTALL)
    assert len(shown) == 4
    assert [path for path, text in shown if text not in (ROOT / path).read_text()] == []


def test_the_page_names_every_member_of_the_protocol():
    assert [name for name in vars(Adapter) if not name.startswith("_") and name not in PAGE] == []
