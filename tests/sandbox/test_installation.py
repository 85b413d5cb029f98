import kueue.install
from kueue.objects import dig
from kueue.objects.patches import clone
from kueue.sandbox.installation import ManagerPorts, rewire


def test_every_reference_to_a_service_gets_a_local_port():
    shipped = kueue.install.manifests()
    untouched = clone(shipped)
    objects = rewire(shipped, ManagerPorts(webhook=1, visibility=2, metrics=3, health=4))
    assert shipped == untouched

    def found(kind, *path):
        return {dig(obj, *path) for obj in objects if obj["kind"] == kind}

    assert {hook["clientConfig"]["service"]["port"] for obj in objects for hook in obj.get("webhooks") or ()} == {1}
    conversion = ("spec", "conversion", "webhook", "clientConfig", "service", "port")
    assert found("CustomResourceDefinition", *conversion) == {1, None}
    assert found("APIService", "spec", "service", "port") == {2}
    assert found("Service", "spec", "externalName") == {"127.0.0.1"}
    assert found("Deployment", "spec", "replicas") == {0}
