"""YAML that Go reads as Python wrote it."""

import re
import sys

import yaml

# Strings that PyYAML leaves bare, and that Go's parser takes for a boolean or a number.
_AMBIGUOUS = re.compile(r"[yYnN]|[-+]?[\d._]+([eE][-+]?\d+)?|0o[0-7]+")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _string(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = "|" if "\n" in text else "'" if _AMBIGUOUS.fullmatch(text) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _string)


def dump(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)
