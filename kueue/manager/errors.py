"""This module defines the error that keeps the manager from starting."""


class StartError(Exception):
    """The manager cannot do its work, for a reason that its administrator can mend."""
