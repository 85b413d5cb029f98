"""This module keeps a command from importing kubernetes-asyncio's generated models and API classes.

A command needs only the library's `config` package. But the `__init__.py` files above that import some 900 generated
modules, which take a quarter of the command's time. So each of those files is put off until something asks for a name
that it defines. So is that of urllib3, which the library imports and does not use to read a kubeconfig.

Code that is not ours may import those packages' modules in an order that only works after `__init__.py`. So a process
that can load a user's adapter must not use this module.
"""

import importlib.util
import pkgutil
import sys
from types import ModuleType

_PACKAGES = ("kubernetes_asyncio", "kubernetes_asyncio.client", "kubernetes_asyncio.client.models", "urllib3")
# The `config` package needs these names from the `client` package. Each is taken from the module that defines it.
_NEEDED = {
    "kubernetes_asyncio.client.ApiClient": "kubernetes_asyncio.client.api_client:ApiClient",
    "kubernetes_asyncio.client.Configuration": "kubernetes_asyncio.client.configuration:Configuration",
    "kubernetes_asyncio.client.rest": "kubernetes_asyncio.client.rest:",
}


class _LazyPackage(ModuleType):
    """This differs from `importlib.util.LazyLoader` in that importing a submodule does not load the package."""

    def __getattr__(self, name: str) -> object:
        if source := _NEEDED.get(f"{self.__name__}.{name}"):
            return pkgutil.resolve_name(source)
        self.__class__ = ModuleType  # type: ignore[assignment]
        self.__loader__.exec_module(self)  # type: ignore[union-attr]
        return getattr(self, name)


def defer_unused_modules() -> None:
    for name in (each for each in _PACKAGES if each not in sys.modules):
        spec = importlib.util.find_spec(name)
        assert spec, f"{name} is not installed"
        package = sys.modules[name] = importlib.util.module_from_spec(spec)
        package.__class__ = _LazyPackage
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, package)
