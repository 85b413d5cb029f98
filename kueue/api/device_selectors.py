"""This module evaluates the CEL selectors of DeviceClasses and ResourceClaims.

It adds Kubernetes' functions for quantities and semantic versions to the CEL library, and limits the cost of each
evaluation. Importing it takes half a second, so callers import it only when they meet a selector.
"""

import operator
import re
from collections.abc import Callable, Iterator, Sized
from fractions import Fraction
from functools import lru_cache
from threading import Lock
from typing import Any

from celpy import celtypes as cel
from celpy.celparser import CELParseError, CELParser
from celpy.evaluation import Activation, CELEvalError, CELSyntaxError, Evaluator, base_functions
from lark import ParseTree
from semver import Version

from kueue import quantity
from kueue.objects import Json

MAX_STEPS = 10_000  # One evaluation may visit this many nodes of the syntax tree.
MAX_SIZE = 10_000  # This limits the length of every intermediate string or list.


class Unsupported(ValueError):
    """The expression is not CEL, or not the part of it that is implemented."""


class SelectorError(Exception):
    """The selector fails on this device, as it would in kube-scheduler, or costs too much."""


class _Optional(cel.MapType):
    """This is CEL's optional type, which holds one value or none.

    It is a map only so that the library allows field selection on it, which gives another optional.
    """

    def __init__(self, *held: Any) -> None:
        super().__init__()
        self.held = held

    def __getitem__(self, key: Any) -> "_Optional":
        try:
            return _Optional(self.held[0][key])
        except LookupError:
            return _Optional()

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, _Optional) and self.held == other.held

    def __ne__(self, other: Any) -> bool:
        return not self == other


def _comparison(test: Callable[[Any, Any], Any], result: type) -> Callable[[Any, Any], Any]:
    def compare(left: Any, right: Any) -> Any:
        if type(left) is not type(right) or not isinstance(left, Fraction | Version):
            raise TypeError("only two quantities or two versions compare")
        return result(test(left, right))

    return compare


def _parses(parse: Callable[[str], object]) -> Callable[[str], cel.BoolType]:
    def check(text: str) -> cel.BoolType:
        try:
            parse(str(text))
        except ValueError:
            return cel.BoolType(False)
        return cel.BoolType(True)

    return check


def _integer(amount: Fraction) -> cel.IntType:
    if amount.denominator != 1:
        raise ValueError("not an integer")
    return cel.IntType(amount.numerator)


_FUNCTIONS: dict[str, Any] = {
    "quantity": lambda text: quantity.parse(str(text)),
    "isQuantity": _parses(quantity.parse),
    "add": lambda left, right: Fraction(left) + Fraction(right),
    "sub": lambda left, right: Fraction(left) - Fraction(right),
    "sign": lambda amount: cel.IntType((amount > 0) - (amount < 0)),
    "isInteger": lambda amount: cel.BoolType(amount.denominator == 1),
    "asInteger": _integer,
    "asApproximateFloat": lambda amount: cel.DoubleType(float(amount)),
    "semver": lambda text, normalize=False: Version.parse(
        str(text).removeprefix("v") if normalize else str(text), optional_minor_and_patch=bool(normalize)
    ),
    "isSemver": _parses(Version.parse),
    "major": lambda version: cel.IntType(version.major),
    "minor": lambda version: cel.IntType(version.minor),
    "patch": lambda version: cel.IntType(version.patch),
    "compareTo": _comparison(lambda left, right: (left > right) - (left < right), cel.IntType),
    "isGreaterThan": _comparison(operator.gt, cel.BoolType),
    "isLessThan": _comparison(operator.lt, cel.BoolType),
    "lowerAscii": lambda text: cel.StringType(text.encode().lower().decode()),
    "upperAscii": lambda text: cel.StringType(text.encode().upper().decode()),
    "trim": lambda text: cel.StringType(text.strip()),
    "includes": lambda value, item: cel.BoolType(item in value if isinstance(value, list) else value == item),
    "_optional": lambda value: value if isinstance(value, _Optional) else _Optional(value),
    "hasValue": lambda optional: cel.BoolType(bool(optional.held)),
    "value": lambda optional: optional.held[0] if optional.held else CELEvalError("the optional has no value"),
    "or": lambda optional, other: optional if optional.held else other,
    "orValue": lambda optional, default: optional.held[0] if optional.held else default,
}
_MACROS = ("has", "dyn", "all", "exists", "exists_one", "map", "filter", "bind")
_VALUE_TYPES: dict[str, Callable[[Any], Any]] = {
    "int": cel.IntType,
    "bool": cel.BoolType,
    "string": cel.StringType,
    "version": Version.parse,
}
# The library's grammar lacks `.?` and `[?`. Comments and strings are matched so that they are passed over.
_OPTIONAL_SELECTION = re.compile(
    r"""//[^\n]*|[rR](?P<raw>"{3}|'{3}|["']).*?(?P=raw)|(?P<quote>"{3}|'{3}|["'])(?:\\.|[^\\])*?(?P=quote)"""
    r"|(?P<selection>[.\[])\s*\?",
    re.DOTALL,
)
_parser_lock = Lock()


class _Domains(cel.MapType):
    """A domain that the device lacks reads as empty."""

    def __missing__(self, _domain: str) -> cel.MapType:
        return cel.MapType()


class _Metered(Evaluator):
    def __init__(self, ast: ParseTree, activation: Activation, steps: Iterator[int]) -> None:
        super().__init__(ast, activation)
        self._steps = steps

    def sub_evaluator(self, ast: ParseTree) -> Evaluator:
        return _Metered(ast, self.activation, self._steps)

    def _visit_tree(self, tree: ParseTree) -> Any:
        if next(self._steps, None) is None:
            raise SelectorError(f"it takes more than {MAX_STEPS} steps")
        value = super()._visit_tree(tree)
        if isinstance(value, Sized) and len(value) > MAX_SIZE:
            raise SelectorError(f"it builds a value of more than {MAX_SIZE} items")
        # The library quotes errors within errors, which would double their length at each level.
        return CELEvalError(str(value.args[0])[:200]) if isinstance(value, CELEvalError) else value

    def macro_has_eval(self, exprlist: Any) -> cel.BoolType:
        found = self.visit(exprlist.children[0])
        return cel.BoolType(bool(found.held) if isinstance(found, _Optional) else not isinstance(found, CELEvalError))

    def member_dot_arg(self, tree: Any) -> Any:
        match tree.children:
            case [_, "bind", arguments]:
                name, value, body = arguments.children
                variable = next(name.find_data("ident")).children[0].value
                return self.sub_evaluator(body).set_activation({variable: self.visit(value)}).visit(body)
            case [items, "all" | "exists" as macro, _]:
                return self._quantify(self.visit(items), self.build_ss_macro_eval(tree), macro == "exists")
        return super().member_dot_arg(tree)

    @staticmethod
    def _quantify(items: Any, test: Callable[[Any], Any], decisive: bool) -> Any:
        """Evaluate `all` or `exists`. Stop at the first item that decides the result, and keep only one error."""
        if isinstance(items, CELEvalError):
            return items
        outcome: Any = cel.BoolType(not decisive)
        for result in map(test, items):
            if isinstance(result, CELEvalError):
                outcome = result
            elif bool(result) == decisive:
                return result
        return outcome


@lru_cache(maxsize=256)
def compile_selector(expression: str) -> ParseTree:
    plain = _OPTIONAL_SELECTION.sub(lambda m: f"._optional(){m['selection']}" if m["selection"] else m[0], expression)
    try:
        with _parser_lock:
            tree = CELParser().parse(plain)
    except CELParseError as error:
        raise Unsupported(f"cannot be parsed as CEL at line {error.line}") from None
    for node in tree.iter_subtrees():
        if node.data in ("ident_arg", "member_dot_arg"):
            name = str(node.children[node.data == "member_dot_arg"])
            if name not in _FUNCTIONS and name not in base_functions and name not in _MACROS:
                raise Unsupported(f"calls {name}(), which is not implemented")
    return tree


def matches(expression: str, driver: str, device: Json) -> bool:
    """Return True if the selector matches `device`, which is an entry of a ResourceSlice."""
    tree = compile_selector(expression)
    try:
        evaluator = _Metered(tree, Activation(functions=_FUNCTIONS), iter(range(MAX_STEPS)))
        result = evaluator.evaluate({"device": _variable(driver, device)})
    except CELEvalError as error:
        raise SelectorError(error.args[0]) from None
    except (CELSyntaxError, StopIteration):
        raise SelectorError("a macro's first argument must be the name of a variable") from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise SelectorError(str(error)[:200]) from None
    if not isinstance(result, cel.BoolType | bool):
        raise SelectorError("it gives neither true nor false")
    return bool(result)


def _variable(driver: str, device: Json) -> cel.MapType:
    fields: Any = {
        "driver": cel.StringType(driver),
        "attributes": _by_domain(driver, device.get("attributes"), _attribute),
        "capacity": _by_domain(driver, device.get("capacity"), lambda entry: quantity.parse(entry["value"])),
        "allowMultipleAllocations": cel.BoolType(bool(device.get("allowMultipleAllocations"))),
    }
    return cel.MapType({cel.StringType(name): value for name, value in fields.items()})


def _by_domain(driver: str, entries: Json | None, read: Callable[[Json], Any]) -> _Domains:
    domains: Any = _Domains()
    for qualified, entry in (entries or {}).items():
        domain, _, name = qualified.rpartition("/")
        domains.setdefault(cel.StringType(domain or driver), cel.MapType())[cel.StringType(name)] = read(entry)
    return domains  # type: ignore[no-any-return]


def _attribute(entry: Json) -> Any:
    ((kind, value),) = entry.items()
    read = _VALUE_TYPES[kind.removesuffix("s")]
    return cel.ListType(map(read, value)) if isinstance(value, list) else read(value)
