"""This module defines the error with which a visibility request fails."""

from kueue.objects import Json


class RefusalError(Exception):
    """The server sends this to the client as a Kubernetes Status."""

    def __init__(self, code: int, reason: str, message: str, details: Json | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.status: Json = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
        self.status |= {"message": message, "reason": reason, "details": details or {}, "code": code}
