import random

import click
import pytest
import yaml

from kueue.cli.output.kyaml import to_kyaml
from kueue.cli.output.quota_bars import ASCII, BAR_CELLS, bar, draw
from kueue.cli.quota_tree import QuotaUsage, UsageNode
from kueue.cli.text import age, align, clean

DAY = 86400


@pytest.mark.parametrize(
    ("seconds", "written"),
    [
        (-3, "0s"),
        (119, "119s"),
        (120, "2m"),
        (599, "9m59s"),
        (179 * 60 + 59, "179m"),
        (3 * 3600 + 60, "3h1m"),
        (47 * 3600 + 60, "47h"),
        (2 * DAY + 3600, "2d1h"),
        (729 * DAY, "729d"),
        (731 * DAY, "2y1d"),
        (9 * 366 * DAY, "9y"),
    ],
)
def test_ages_read_as_kubectl_writes_them(seconds, written):
    assert age(seconds) == written


def test_control_and_direction_characters_are_spelled_out_and_other_text_is_kept():
    assert clean("a\x1b[2J\r\n\x9b\u202e é 队") == r"a\x1b[2J\r\n\x9b\u202e é 队"


def test_columns_line_up_past_colours_and_wide_characters():
    table = align([["队列", "x"], [click.style("a", fg="red"), "y"]])
    assert click.unstyle(table).splitlines() == ["队列   x", "a      y"]


@pytest.mark.parametrize(
    ("line", "waiting", "drawn"),
    [
        (QuotaUsage(10, 5), 0, "##########.........."),
        (QuotaUsage(10, 2, lent=4), 2, "####~~~~~~~~........wwww"),
        (QuotaUsage(3, 4, borrowed=1), 100, "###############+++++wwwwwwwwww>"),
        (QuotaUsage(1000, 1), 1, "#...................w"),
        (QuotaUsage(0, 0), 1, " " * 20 + "wwwwwwwwww>"),
        (QuotaUsage(None, 3), 1, ""),
    ],
)
def test_a_bar_shows_each_part_in_proportion(line, waiting, drawn):
    assert click.unstyle(bar(line, waiting, ASCII)) == drawn


def test_a_bar_has_one_width_at_any_scale():
    chance = random.Random(4)
    for _ in range(500):
        quota, used, lent = (chance.randrange(10 ** chance.randrange(1, 400)) for _ in range(3))
        assert len(click.unstyle(bar(QuotaUsage(quota, used, lent=lent), 0, ASCII))) == BAR_CELLS


def test_waiting_work_is_shown_once_and_even_for_a_resource_with_no_quota():
    lines = {("a", "cpu"): QuotaUsage(1000), ("b", "cpu"): QuotaUsage(1000)}
    node = UsageNode("ClusterQueue", "q", resources=lines, waiting={"cpu": 2000, "gpu\x07": 3})
    drawn = [line[len("NAME") :].split() for line in click.unstyle(draw([node], ASCII)).splitlines()[1:4]]
    assert [(*each[:2], each[7]) for each in drawn] == [("a", "cpu", "2"), ("b", "cpu", "-"), ("-", r"gpu\x07", "3")]


def test_kyaml_has_kubectls_layout():
    document = {"a.io/b": "1", "no": None, "groups": [{"names": ["cpu"]}, {}], "none": [], "count": 2}
    assert to_kyaml(document).splitlines() == [
        "---",
        "{",
        '  a.io/b: "1",',
        '  "no": null,',
        "  groups: [{",
        "    names: [",
        '      "cpu",',
        "    ],",
        "  }, {}],",
        "  none: [],",
        "  count: 2,",
        "}",
    ]


def test_kyaml_reads_back_as_the_same_text_and_holds_no_control_character():
    odd = [
        "",
        "y",
        "On",
        "null",
        "1e3",
        "010",
        "a: b",
        "a\n",
        '"\\',
        "#",
        "\x1b\x7f\x85\u2028\U000e0001",
        "é队😀",
        "<<",
    ]
    document = {each: [each, {each: True}] for each in odd}
    assert yaml.safe_load(to_kyaml(document)) == document
    assert to_kyaml(document).replace("\n", "").isprintable()
