"""This module finds what a healthy manager never does: log an error, or make a request that RBAC forbids."""

import re

_LOGGED_ERROR = re.compile(r'"level": ?"(error|critical|fatal|panic)"|^Traceback|\bRuntimeWarning\b', re.IGNORECASE)


def complaints(log, requests, expected=()):
    found = [line for line in log.splitlines() if _LOGGED_ERROR.search(line)]
    for request in requests:
        status = request.get("responseStatus", {})
        if status.get("code") == 403 and "is being terminated" not in status.get("message", ""):
            found.append(f"Forbidden: {request['verb']} {request['requestURI']}: {status.get('message')}")
    return [line for line in found if not any(re.search(pattern, line) for pattern in expected)]
