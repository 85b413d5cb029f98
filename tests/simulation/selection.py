"""This module applies the label and field selectors of a list or a watch, in the forms that the manager sends."""

import re

from kueue.objects import dig, labels_of

_TERM = re.compile(r"([\w./-]+)(?:(!?=)([^,]*)| in \(([^)]*)\))?(?:,|$)")


def selects(query, obj):
    labels = _all_hold(query.get("labelSelector", ""), labels_of(obj).get)
    return labels and _all_hold(query.get("fieldSelector", ""), lambda path: dig(obj, *path.split(".")) or "")


def _all_hold(selector, value_of):
    assert not _TERM.sub("", selector), f"the simulation cannot read the selector {selector!r}"
    return all(_holds(value_of(name), *condition) for name, *condition in _TERM.findall(selector))


def _holds(value, operator, wanted, choices):
    if operator:
        return (value == wanted) == (operator == "=")
    return value in choices.split(",") if choices else value is not None
