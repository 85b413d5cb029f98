"""This module defines the base class of every block in a configuration file."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel
from pydantic.fields import FieldInfo


class Section(BaseModel):
    """A section is frozen and strictly typed, and refuses unknown keys. Its keys are camelCase in the file."""

    # Defaults are written as in the file and parsed like it, so the schema and the reference show what users type.
    model_config = ConfigDict(
        frozen=True, strict=True, extra="forbid", alias_generator=to_camel, validate_default=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, block: object) -> object:
        """Read a null, or empty text, as an absent key. An empty duration stays an error, as in Kueue."""
        if not isinstance(block, dict):
            return block
        fields = {field.alias: field for field in cls.model_fields.values()}
        return {name: value for name, value in block.items() if not (name in fields and _is_blank(value, fields[name]))}


def _is_blank(value: object, field: FieldInfo) -> bool:
    is_text = isinstance(field.default, str) and field.annotation is not float
    return value is None or (is_text and value == "")


def key(description: str, default: object = ...) -> Any:
    """Declare a key. Without a default it is required."""
    return Field(default, description=description)
