"""This package holds the scheduler's optional policies, one in each module or subpackage.

Every subclass of `Plugin` that one of them defines is registered with every engine, in the order of the modules' names.
A plug-in does nothing where its setting is absent, and does not import another. `framework.py` describes the hooks.
"""

import importlib
import pkgutil
from functools import cache

from kueue.scheduler.framework import Plugin


@cache
def plugin_classes() -> tuple[type[Plugin], ...]:
    modules = [importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
    return tuple(
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Plugin) and value.__module__ == module.__name__
    )
