"""These tests check that the shipped roles grant each route."""

import pytest

from kueue.api.resources import VISIBILITY_GROUP
from kueue.install import manifests
from kueue.visibility.routes import ROUTES


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.name)
def test_a_shipped_role_grants_each_route_and_batch_users_get_only_those_of_a_namespace(route):
    [role] = [
        role
        for role in manifests()
        for rule in role.get("rules") or ()
        if VISIBILITY_GROUP in rule.get("apiGroups", ()) and route.name in rule["resources"]
    ]
    assert ("rbac.kueue.x-k8s.io/batch-user" in role["metadata"]["labels"]) == route.parent.namespaced
