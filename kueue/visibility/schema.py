"""The few forms of JSON schema that replies need, valid in both OpenAPI 2 and 3."""

from kueue.objects import Json


def text(description: str) -> Json:
    return {"type": "string", "description": description}


def texts(description: str) -> Json:
    return {"type": "array", "description": description, "items": {"type": "string"}}


def integer(description: str) -> Json:
    return {"type": "integer", "format": "int32", "description": description}


def boolean(description: str) -> Json:
    return {"type": "boolean", "description": description}


def text_map(description: str) -> Json:
    return {"type": "object", "description": description, "additionalProperties": {"type": "string"}}


def record(description: str, fields: Json, optional: tuple[str, ...] = ()) -> Json:
    required = [name for name in fields if name not in optional]
    return {"type": "object", "description": description, "properties": fields, "required": required}


def records(description: str, fields: Json, optional: tuple[str, ...] = ()) -> Json:
    return {"type": "array", "description": description, "items": record("One entry.", fields, optional)}
