"""YAML that kubectl reads back as the same object."""

import re

import yaml

from kueue.objects import Json

# PyYAML leaves `y`, `1e3` and `0o7` bare, and Go's reader takes those for a boolean and numbers.
_BARE_SAFE = re.compile(r"(?![yYnN]$)[^-+.0-9].*", re.DOTALL)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if _BARE_SAFE.fullmatch(text) else '"')


_Dumper.add_representer(str, _represent_text)


def to_yaml(document: Json) -> str:
    return yaml.dump(document, Dumper=_Dumper)
