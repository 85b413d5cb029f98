"""This module defines the error that the sandbox reports to the user."""


class SandboxError(Exception):
    """The sandbox cannot go on. The message is meant for the user."""
