"""This module rewrites pydantic's validation errors as messages for someone who edits a YAML file."""

import re

from pydantic_core import ErrorDetails

from kueue.api.config import schema
from kueue.api.config.problems import Problem, advice, path_of, quoted
from kueue.api.config.v1beta1 import RETIRED_KEYS
from kueue.spelling import nearest

_EXPECTED = {
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
    "string_type": "text",
    "string_too_short": "some text",
    "tuple_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "greater_than_equal": "at least {ge}",
    "less_than_equal": "at most {le}",
}


def explain(error: ErrorDetails) -> Problem:
    steps = [step for step in error["loc"] if step != "[key]"]
    return Problem(path_of(*steps), _message(error))


def _message(error: ErrorDetails) -> str:
    value, context = error["input"], error.get("ctx", {})
    match error["type"]:
        case "value_error":
            return str(context["error"])
        case "missing":
            return "is required"
        case "extra_forbidden":
            return f"unknown key; {_about_unknown(error['loc'])}"
        case "literal_error":
            choices = re.findall(r"'([^']*)'", context["expected"])
            return f"{quoted(value)} is not allowed; {advice(str(value), choices)}"
        case kind if kind in _EXPECTED:
            return f"must be {_EXPECTED[kind].format_map(context)}, not {quoted(value)}{_about_quotes(kind, value)}"
    return error["msg"]


def _about_quotes(kind: str, value: object) -> str:
    if kind == "string_type" and isinstance(value, int | float):
        return "; put it in quotes"
    literal = {"bool_type": "true|false", "int_type": r"-?\d+", "float_type": r"-?\d+(\.\d+)?"}.get(kind)
    return "; remove the quotes" if literal and isinstance(value, str) and re.fullmatch(literal, value) else ""


def _about_unknown(location: tuple[str | int, ...]) -> str:
    if hint := RETIRED_KEYS.get(path_of(*location)):
        return hint
    parent, name = re.sub(r"\[\d+\]", "[]", path_of(*location[:-1])), str(location[-1])
    known = [path.rpartition(".") for path in schema.by_path()]
    siblings = [last for block, _, last in known if block == parent]
    elsewhere = [block or "the top level" for block, _, last in known if last == name]
    if len(elsewhere) == 1 and not nearest(name, siblings, cutoff=0.8):
        return f"it belongs under {elsewhere[0]}"
    return advice(name, siblings)
