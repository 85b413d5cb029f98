import pytest

from kueue.cli.usage import as_text, regrouped
from tests.support.cli import invoke, refusal


@pytest.mark.parametrize(
    ("cell", "written"),
    [("ada", "ada"), ("=1+1", "'=1+1"), (" @SUM(A1)", "' @SUM(A1)"), ("-2", "'-2"), ("+2", "'+2"), ("\t=1", "\\t=1")],
)
def test_no_cell_starts_like_a_formula(cell, written):
    assert as_text(cell) == written


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--since 7", "cannot read '7'"),
        ("--since 01/02/2025", "such as 2025-03-01"),
        ("--since 1d --until 2d", "The period is empty"),
        ("--by team", "'team' is not one of user"),
        ("--runs --by user", "does not go with"),
    ],
)
def test_a_bad_flag_is_refused_before_the_cluster_is_asked(flags, complaint):
    assert complaint in refusal(invoke("usage", *flags.split()))


def test_rows_are_summed_by_the_chosen_fields_with_the_heaviest_first():
    def item(seconds, **whose):
        return {"resource": "gpu", "runs": 1, "evictions": 0, "resourceSeconds": seconds, "borrowedSeconds": 0, **whose}

    reply = {"items": [item(1, user="ada"), item(2, user=""), item(2, user="ada")], "others": [item(5)]}
    assert [(row["user"], row["runs"], row["share"]) for row in regrouped(reply, ["user"])] == [
        ("<others>", 1, 0.5),
        ("ada", 2, 0.3),
        ("<unknown>", 1, 0.2),
    ]
