import re
from pathlib import Path

from kueue.api.config import load, unsupported
from tests.support.configuration import complaints

PAGE = Path(__file__).parents[3] / "docs/reference/configuration.md"


def test_the_reference_pages_examples_are_true():
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    assert unsupported(load(blocks["yaml"].encode())) == []
    assert complaints(blocks["yaml"].replace("10m", "5 min").encode()) == blocks["text"].splitlines()
