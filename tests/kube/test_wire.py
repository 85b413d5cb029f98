"""These tests check that a list's metadata is found without parsing its items."""

import orjson
import pytest

from kueue.kube.client.wire import list_metadata

METADATA = {"continue": "token", "resourceVersion": "7"}
DECOY = {"metadata": {"continue": "decoy"}, "items": [], "text": ',"metadata":{"continue":"decoy"}}'}


@pytest.mark.parametrize("items", [[], [DECOY], [{"a": 1, "metadata": {"continue": "decoy"}}] * 500])
@pytest.mark.parametrize("order", ["kind apiVersion metadata items", "apiVersion items kind metadata"])
def test_a_lists_metadata_is_found_at_either_end_and_never_in_an_item(items, order):
    parts = {"kind": "List", "apiVersion": "v1", "metadata": METADATA, "items": items}
    assert list_metadata(orjson.dumps({name: parts[name] for name in order.split()}) + b"\n") == METADATA


@pytest.mark.parametrize(
    "document", [b"", b"<html>", b"[1]", orjson.dumps({"kind": "List", "items": [{"a": 1, **DECOY}]})]
)
def test_anything_else_is_left_to_the_parser(document):
    assert list_metadata(document) is None
