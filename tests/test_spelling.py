import pytest

from kueue.spelling import most_alike, nearest


@pytest.mark.parametrize(("word", "meant"), [("mian", "main"), ("STRICTFIFO", "StrictFIFO"), ("gpu", None), ("", None)])
def test_the_nearest_name_is_found_in_any_letter_case_and_a_far_one_is_not(word, meant):
    assert nearest(word, ["main", "StrictFIFO"]) == meant


def test_the_most_alike_come_first():
    assert most_alike("train", ["serve", "trains", "drain"], 2) == ["trains", "drain"]
