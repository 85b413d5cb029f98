"""Phrases that several CEL rules share."""

from kueue.api.model import Mark, rule


def unchanged(path: str) -> str:
    """True if an optional field is as it was."""
    return f"(has(self.{path}) ? has(oldSelf.{path}) && self.{path} == oldSelf.{path} : !has(oldSelf.{path}))"


def holds(subject: str, condition: str) -> str:
    """True if `subject`, which is self or oldSelf, has this condition with status True."""
    conditions = f"{subject}.status.conditions"
    is_true = f"{conditions}.exists(c, c.type == '{condition}' && c.status == 'True')"
    return f"(has({subject}.status) && has({conditions}) && {is_true})"


def unique(entry: str) -> Mark:
    """No duplicates, in a list that has to stay atomic."""
    return rule("self.all(a, self.exists_one(b, a == b))", f"a {entry} is listed twice")


def exactly_one(first: str, second: str) -> Mark:
    return rule(f"has(self.{first}) != has(self.{second})", f"set either {first} or {second}, and not both")
