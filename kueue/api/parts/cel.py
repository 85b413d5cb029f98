"""This module builds the CEL expressions that several validation rules share."""

from kueue.api.model import Mark, rule


def unchanged(path: str) -> str:
    """Return CEL that is true if an update leaves this optional field unchanged."""
    return f"(has(self.{path}) ? has(oldSelf.{path}) && self.{path} == oldSelf.{path} : !has(oldSelf.{path}))"


def holds(subject: str, condition: str) -> str:
    """Return CEL that is true if `subject`, which is `self` or `oldSelf`, has this condition with status True."""
    conditions = f"{subject}.status.conditions"
    is_true = f"{conditions}.exists(c, c.type == '{condition}' && c.status == 'True')"
    return f"(has({subject}.status) && has({conditions}) && {is_true})"


def unique(entry: str) -> Mark:
    """Return a rule that forbids duplicates, for a list that must stay atomic and so cannot be a set."""
    return rule("self.all(a, self.exists_one(b, a == b))", f"a {entry} is listed twice")


def exactly_one(first: str, second: str) -> Mark:
    return rule(f"has(self.{first}) != has(self.{second})", f"set either {first} or {second}, and not both")
