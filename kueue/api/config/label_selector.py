"""This module validates a label selector in the configuration as Kubernetes does, and parses it to a `Selector`."""

from typing import Annotated, Literal, Self

from pydantic import GetPydanticSchema, model_validator
from pydantic_core import core_schema

from kueue.api.config.section import Section
from kueue.api.config.values import Items, LabelValue, QualifiedName
from kueue.selectors import Selector


class Expression(Section):
    key: QualifiedName
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: Items[LabelValue] = ()

    @model_validator(mode="after")
    def _values_suit_the_operator(self) -> Self:
        needs_values = self.operator in ("In", "NotIn")
        if needs_values != bool(self.values):
            raise ValueError(f"the operator {self.operator} {'needs' if needs_values else 'takes no'} values")
        return self


class LabelSelectorSection(Section):
    match_labels: dict[QualifiedName, LabelValue] = {}  # noqa: RUF012 (pydantic copies defaults)
    match_expressions: Items[Expression] = ()

    def selector(self) -> Selector:
        return Selector.parse(self.model_dump(by_alias=True))


LabelSelector = Annotated[
    Selector,
    GetPydanticSchema(
        lambda _, handler: core_schema.no_info_after_validator_function(
            LabelSelectorSection.selector, handler.generate_schema(LabelSelectorSection)
        )
    ),
]
