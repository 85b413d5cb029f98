"""This module loads, merges and saves kubeconfig files with kubernetes-asyncio, and makes it follow kubectl's rules."""

import asyncio
import contextlib
import copy
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from kubernetes_asyncio.config.kube_config import ConfigNode, KubeConfigMerger

from kueue import documents
from kueue.kube.auth.files import LIMITS, PATH_FIELDS, one_document, read_file
from kueue.kube.client.errors import KubeconfigError
from kueue.objects import Json

LOCK_WAIT_SECONDS = 30.0

_SECTIONS = {"clusters": "cluster", "users": "user", "contexts": "context"}
_FIELD_TYPES: dict[type, tuple[str, tuple[str, ...]]] = {
    dict: ("a mapping", ("exec", "auth-provider", "as-user-extra")),
    list: ("a list", ("as-groups",)),
    bool: ("true or false", ("insecure-skip-tls-verify",)),
    str: ("text", ("server", "proxy-url", "tls-server-name", *PATH_FIELDS)),
}


class Kubeconfig(KubeConfigMerger):
    """The merged view of some files. The first file to set a name, or the current context, wins.

    The library's own reading lets the last current-context win, skips a file that is missing or has a colon in its
    name, and has no limits. Its own saving truncates the file before it writes.
    """

    config_merged: ConfigNode

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = [str(path) for path in paths]
        self.config_files = {}
        self.config_merged = ConfigNode("kubeconfig", {section: [] for section in _SECTIONS})
        self.current_context = ""
        for path in self.paths:
            self.load_config(path)

    def load_config(self, path: str) -> None:
        self.config_files[path] = document = _read(path)
        for section in _SECTIONS:
            self._merge(section, _entries(path, document, section), path)
        if not self.current_context and document.get("current-context") is not None:
            self.current_context = str(document["current-context"])

    def save_config(self, path: str) -> None:
        try:
            _replace(Path(path).expanduser().resolve(), documents.dump(self.config_files[path]))
        except OSError as error:
            raise KubeconfigError(f"cannot save {path}: {error.strerror}") from error

    def names(self, section: str) -> list[str]:
        return [node["name"] for node in self.config_merged.value[section]]

    def entry(self, section: str, name: str) -> Json:
        """Return a copy of a cluster, user or context. A path in it is relative to its file, and is made absolute."""
        node = self.node(section, name)
        entry: Json = copy.deepcopy(node.value[_SECTIONS[section]])
        folder = self.file_of(section, name).parent
        entry |= {field: str(folder / entry[field]) for field in PATH_FIELDS if entry.get(field)}
        if (plugin := entry.get("exec")) and os.sep in str(plugin.get("command")):
            plugin["command"] = str(folder / str(plugin["command"]))
        return entry | {field: str(entry[field]) for field in ("cluster", "user", "namespace") if entry.get(field)}

    def file_of(self, section: str, name: str) -> Path:
        return Path(str(self.node(section, name).path)).expanduser().absolute()

    def node(self, section: str, name: str) -> ConfigNode:
        node: ConfigNode | None = self.config_merged[section].get_with_name(name, safe=True)
        if node is None:
            raise KubeconfigError(f'the kubeconfig has no {_SECTIONS[section]} named "{name}"')
        return node


@contextlib.asynccontextmanager
async def editing_user(path: Path, name: str) -> AsyncIterator[Json]:
    """Lock a file, yield one of its users as it is stored now, and save the file if the caller changed that user."""
    async with _locked(path):
        config = Kubeconfig([path])
        config.config_saved = copy.deepcopy(config.config_files)
        try:
            yield config.node("users", name).value["user"]
        finally:
            config.save_changes()


@contextlib.asynccontextmanager
async def _locked(path: Path) -> AsyncIterator[None]:
    """Take the lock that kubectl takes to change a kubeconfig, which is a file beside it."""
    lock, deadline = path.with_name(f"{path.name}.lock"), time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() >= deadline:
                raise KubeconfigError(f"{path} is locked: if no other command is changing it, delete {lock}") from None
            await asyncio.sleep(0.05)
        except OSError as error:
            raise KubeconfigError(f"cannot save new credentials in {path}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def _replace(path: Path, text: str) -> None:
    """Give a file new contents in one step, and keep its mode and owner."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        draft, owner = Path(folder, path.name), path.stat()
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        shutil.copymode(path, draft)
        try:
            if hasattr(os, "chown"):
                os.chown(draft, owner.st_uid, owner.st_gid)
            draft.replace(path)
        except OSError:
            # Another user's file, or one that is mounted into a container by itself, can only be written in place.
            shutil.copyfile(draft, path)


def _read(path: str) -> Json:
    try:
        document = one_document(read_file(path), LIMITS) or {}
    except documents.DocumentError as error:
        raise KubeconfigError(f"{path}: {error}") from None
    if not isinstance(document, dict) or document.get("kind", "Config") != "Config":
        raise KubeconfigError(f"{path} is not a kubeconfig, which is a mapping whose kind is Config")
    return document


def _entries(path: str, document: Json, section: str) -> list[Json]:
    """Check a section before the library sees it, because the library's errors quote whole entries, with tokens."""
    field, listed = _SECTIONS[section], document.get(section) or []
    entries: dict[str, Json] = {}
    for entry in listed if isinstance(listed, list) else [None]:
        if not (isinstance(entry, dict) and "name" in entry and isinstance(entry.get(field), dict | None)):
            raise KubeconfigError(f"{path}: each entry of {section} needs a name and a {field}")
        if (name := str(entry["name"])) in entries:
            raise KubeconfigError(f'{path} has two {section} named "{name}"')
        entries[name] = entry.get(field) or {}
        _check_types(entries[name], f"{path}: {field} {name}")
    return [{"name": name, field: entry} for name, entry in entries.items()]


def _check_types(entry: Json, where: str) -> None:
    for expected, (description, fields) in _FIELD_TYPES.items():
        for field in fields:
            if not isinstance(entry.get(field), expected | None):
                raise KubeconfigError(f"{where}: {field} must be {description}")
    if not all(isinstance(values, list) for values in (entry.get("as-user-extra") or {}).values()):
        raise KubeconfigError(f"{where}: each value of as-user-extra must be a list")
