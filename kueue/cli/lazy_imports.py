"""This module spares a command the work that libraries do when they are imported, and that it has no use for.

Of kubernetes-asyncio, a command needs only the `config` package. But the `__init__.py` files above that import some 900
generated modules, which take a quarter of the command's time. So each of those files is put off until something asks
for a name that it defines. So is that of urllib3, which the library imports and does not use to read a kubeconfig.

Code that is not ours may import those packages' modules in an order that only works after `__init__.py`. So a process
that can load a user's adapter must not put them off.
"""

import importlib.util
import os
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
_CA_BUNDLE_VARIABLE = "SSL_CERT_FILE"  # OpenSSL reads the system's CAs from the file that this names.

_runs_only_our_code = False


class _LazyPackage(ModuleType):
    """This differs from `importlib.util.LazyLoader` in that importing a submodule does not load the package."""

    def __getattr__(self, name: str) -> object:
        if source := _NEEDED.get(f"{self.__name__}.{name}"):
            return pkgutil.resolve_name(source)
        self.__class__ = ModuleType  # type: ignore[assignment]
        self.__loader__.exec_module(self)  # type: ignore[union-attr]
        return getattr(self, name)


def defer_unused_modules() -> None:
    """Call this only in a process that will load no adapter."""
    global _runs_only_our_code
    _runs_only_our_code = True
    for name in (each for each in _PACKAGES if each not in sys.modules):
        spec = importlib.util.find_spec(name)
        assert spec, f"{name} is not installed"
        package = sys.modules[name] = importlib.util.module_from_spec(spec)
        package.__class__ = _LazyPackage
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, package)


def import_aiohttp_without_certificates() -> None:
    """At its import, aiohttp reads the system's CA bundle twice, for the TLS contexts that it uses by default.

    That takes an eighth of a command's time, and each of our requests brings its own context. An adapter's may not.
    """
    if not _runs_only_our_code or "aiohttp" in sys.modules:
        return
    bundle = os.environ.get(_CA_BUNDLE_VARIABLE)
    os.environ[_CA_BUNDLE_VARIABLE] = os.devnull
    try:
        importlib.import_module("aiohttp")
    finally:
        del os.environ[_CA_BUNDLE_VARIABLE]
        if bundle is not None:
            os.environ[_CA_BUNDLE_VARIABLE] = bundle
