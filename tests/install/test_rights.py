"""The check that a whole run makes of the manager's rights, shown on made-up audit logs."""

import orjson
import pytest

import kueue
import kueue.install
from kueue.install.naming import Install
from tests import rights

SECRET = {"resource": "secrets", "namespace": "kueue-system", "name": "kueue-webhook-server-cert"}
PATCH = "kueue-manager-secrets-role: patch secrets (group '')"
CREATE = "kueue-manager-secrets-role: create secrets (group '')"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {PATCH}),
        ({"responseStatus": {"code": 201}}, {PATCH, CREATE}),
        ({"responseStatus": {"code": 403}}, set()),
        ({"user": {"username": "admin"}}, set()),
        ({"userAgent": "kueue/v0.19.2"}, set()),
        ({"objectRef": SECRET | {"name": "another"}}, set()),
        ({"objectRef": SECRET | {"namespace": "another"}}, set()),
        ({"objectRef": SECRET | {"subresource": "status"}}, set()),
    ],
)
def test_a_right_is_used_only_by_a_request_of_our_manager_that_it_allowed(tmp_path, change, expected):
    caller = {"user": {"username": Install().username}, "userAgent": f"kueue/{kueue.__version__}"}
    event = {**caller, "verb": "patch", "objectRef": SECRET, "responseStatus": {"code": 200}, **change}
    (tmp_path / "audit.log").write_bytes(orjson.dumps(event) + b"\n")
    manifests = kueue.install.manifests()
    every_right, left = (set(rights.unused(manifests, used)) for used in ((), rights.used_in([tmp_path])))
    assert every_right - left == expected
