"""This test checks that every module of the product opens by saying what it is for, in a full sentence."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent
OPENINGS = ("This module ", "This package ", "This plug-in ")


def opens_with_a_full_sentence(path):
    docstring = ast.get_docstring(ast.parse(path.read_bytes())) or ""
    return docstring.startswith(OPENINGS)


def test_every_module_opens_with_a_full_sentence():
    modules = sorted((ROOT / "kueue").rglob("*.py"))
    assert modules
    failing = [str(path.relative_to(ROOT)) for path in modules if not opens_with_a_full_sentence(path)]
    assert not failing, "\n".join([f"Begin the docstring of each of these modules with one of {OPENINGS}:", *failing])
