"""This module checks a reply of the visibility API against its published schema."""


def conforms(value, schema):
    match schema["type"]:
        case "object" if "properties" in schema:
            fields = schema["properties"]
            known = set(schema.get("required", ())) <= value.keys() <= fields.keys()
            return known and all(conforms(value[name], fields[name]) for name in value)
        case "object":
            return all(conforms(each, schema["additionalProperties"]) for each in value.values())
        case "array":
            return all(conforms(each, schema["items"]) for each in value)
        case "number":
            return type(value) in (int, float)
    return type(value) is {"string": str, "integer": int, "boolean": bool}[schema["type"]]
