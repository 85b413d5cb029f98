"""Why the manager may not start."""


class StartError(Exception):
    """The manager cannot do its work, for a reason that its administrator can mend."""
