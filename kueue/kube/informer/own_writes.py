"""This module orders our own writes against what the watch reports, without comparing versions.

Every write is fenced by the version it was based on, so no other change can lie between that base and the result. The
versions of successive own writes thus form a gapless chain. A report of a version in the chain is old news, and a
report of any other version is newer than all of it. A create has no base: until the watch shows the new uid, what it
says of other uids is about earlier holders of the name.
"""

from dataclasses import dataclass, field

from kueue.objects import Json


@dataclass(slots=True)
class _Chain:
    uid: str
    created: bool
    written_at: float = 0.0
    versions: list[str] = field(default_factory=list)
    deleted: bool = False


class OwnWrites:
    def __init__(self) -> None:
        self._chains: dict[str, _Chain] = {}  # A chain is kept until the watch has reported its last write.
        # For each write in flight, this holds the uids that the watch has reported meanwhile.
        self._reported: dict[str, set[str | None]] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._chains

    def oldest_unechoed(self) -> float | None:
        return min((chain.written_at for chain in self._chains.values()), default=None)

    def list_begins(self) -> None:
        """A consistent list that starts now includes every write that has been answered."""
        self._chains.clear()

    def write_begins(self, key: str) -> None:
        self._reported[key] = set()

    def write_ends(self, key: str) -> None:
        del self._reported[key]

    def reply_is_news(self, key: str, base: str | None, reply: Json, now: float) -> bool:
        """Extend the chain and return True, unless the write changed nothing or the watch has overtaken the reply."""
        deleted = is_gone(reply, base)
        identity = reply.get("details", {}) if reply.get("kind") == "Status" else reply["metadata"]
        uid, version = identity.get("uid", ""), identity.get("resourceVersion")
        reported = self._reported[key]
        if (uid in reported if base is None else reported) or (version == base and not deleted):
            return False
        if base is None or key not in self._chains:
            self._chains[key] = _Chain(uid, created=base is None)
        chain = self._chains[key]
        chain.versions += [each for each in (base, version) if each]
        chain.written_at, chain.deleted = now, deleted
        return True

    def version_is_news(self, key: str, uid: str, version: str) -> bool:
        """Return True if a version that a watch or a list reports is newer than our own writes.

        Do not call this for a version that the informer already holds, unless the key has a chain.
        """
        if chain := self._chains.get(key):
            if uid != chain.uid and chain.created:
                return False
            if uid == chain.uid and (chain.deleted or version in chain.versions):
                if version == chain.versions[-1] and not chain.deleted:
                    del self._chains[key]
                return False
        self._overtake(key, uid)
        return True

    def deletion_is_news(self, key: str, uid: str | None) -> bool:
        """`uid` is None for a key that a list left out."""
        chain = self._chains.get(key)
        if chain and chain.created and uid != chain.uid:
            return False
        self._overtake(key, uid)
        return True

    def _overtake(self, key: str, uid: str | None) -> None:
        self._chains.pop(key, None)
        if key in self._reported:
            self._reported[key].add(uid)


def is_gone(reply: Json, base: str | None) -> bool:
    """Return True if a write's reply means that the object no longer exists."""
    if reply.get("kind") == "Status":
        return True
    # The removal of the last finalizer is answered with the old version.
    metadata = reply["metadata"]
    held = metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds") or reply.get("kind") == "Namespace"
    return metadata.get("resourceVersion") == base and "deletionTimestamp" in metadata and not held
