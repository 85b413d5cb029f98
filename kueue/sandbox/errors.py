class SandboxError(Exception):
    """The sandbox cannot go on. The message is meant for the user."""
