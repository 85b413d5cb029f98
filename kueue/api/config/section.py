"""The base of every block in a configuration file."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel


class Section(BaseModel):
    """Frozen, strictly typed and closed to unknown keys. Keys are camelCase in the file."""

    # Defaults are written as in the file and parsed like it, so the schema and the reference show what users type.
    model_config = ConfigDict(
        frozen=True, strict=True, extra="forbid", alias_generator=to_camel, validate_default=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, block: object) -> object:
        """Read a null, and an empty string where the default is text, as an absent key."""
        if not isinstance(block, dict):
            return block
        defaults = {field.alias: field.default for field in cls.model_fields.values()}
        return {
            name: value
            for name, value in block.items()
            if name not in defaults or not (value is None or (value == "" and isinstance(defaults[name], str)))
        }


def key(description: str, default: object = ..., *, alias: str | None = None) -> Any:
    """Declare a key. Without a default it is required."""
    return Field(default, description=description, alias=alias)
