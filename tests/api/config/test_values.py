import ssl
from fractions import Fraction
from functools import reduce

import pytest
from pydantic import ValidationError

from kueue.api.config import Address, load
from kueue.api.config.sections.serving import CIPHER_SUITES
from tests.support.configuration import complaints, configured

NAME = "kubernetes.io/metadata.name"


def attribute(config, path):
    return reduce(getattr, path.split("."), config)


@pytest.mark.parametrize(
    ("path", "expected"),
    {
        "namespace": "kueue-system",
        "manage_jobs_without_queue_name": False,
        "webhook.port": 9443,
        "webhook.host": "",
        "internal_cert_management.enable": True,
        "internal_cert_management.webhook_secret_name": "kueue-webhook-server-cert",
        "leader_election.leader_elect": True,
        "leader_election.resource_name": "c1f6bfd2.kueue.x-k8s.io",
        "leader_election.lease_duration": 15,
        "leader_election.renew_deadline": 10,
        "leader_election.retry_period": 2,
        "metrics.bind_address": Address("", 8443),
        "metrics.local_queue_metrics.enable": True,
        "health.health_probe_bind_address": Address("", 8081),
        "visibility_server.bind_port": 8082,
        "client_connection.qps": 1000,
        "client_connection.burst": 1000,
        "wait_for_pods_ready.timeout": 1800,
        "wait_for_pods_ready.recovery_timeout": 1800,
        "wait_for_pods_ready.block_admission": False,
        "wait_for_pods_ready.requeuing_strategy.timestamp": "Eviction",
        "wait_for_pods_ready.requeuing_strategy.backoff_limit_count": None,
        "wait_for_pods_ready.requeuing_strategy.backoff_base_seconds": 60,
        "wait_for_pods_ready.requeuing_strategy.backoff_max_seconds": 3600,
        "integrations.frameworks": ("batch/job",),
        "fair_sharing": None,
        "admission_fair_sharing": None,
        "resources.quota_check_strategy": "BlockUndeclared",
        "object_retention_policies.workloads.after_finished": None,
    }.items(),
)
def test_defaults_are_kueues(path, expected):
    assert attribute(load(), path) == expected


@pytest.mark.parametrize(
    ("body", "path", "expected"),
    [
        ("waitForPodsReady: {timeout: 3m}", "wait_for_pods_ready.recovery_timeout", 180),
        ("waitForPodsReady: {recoveryTimeout: 0s}", "wait_for_pods_ready.recovery_timeout", 0),
        ("waitForPodsReady: {timeout: 0s}", "wait_for_pods_ready.timeout", 1800),
        ("waitForPodsReady:", "wait_for_pods_ready.timeout", 1800),
        ("metrics: {localQueueMetrics: {}}", "metrics.local_queue_metrics.enable", False),
        ("metrics: {bindAddress: ''}", "metrics.bind_address", Address("", 8443)),
        ("metrics: {bindAddress: '0'}", "metrics.bind_address", None),
        ("metrics: {bindAddress: '[::1]:80'}", "metrics.bind_address", Address("::1", 80)),
        ("metrics: {bindAddress: 'localhost:80'}", "metrics.bind_address", Address("localhost", 80)),
        ("integrations: {frameworks: []}", "integrations.frameworks", ("batch/job",)),
        ("admissionFairSharing: {}", "admission_fair_sharing.usage_sampling_interval", 300),
        ("controller: {cacheSyncTimeout: 5000000000}", "controller.cache_sync_timeout", 5),
        ("controller: {cacheSyncTimeout: 5s}", "controller.cache_sync_timeout", 5),
        ("controller: {groupKindConcurrency: {Pod: 2}}", "controller.group_kind_concurrency", {"Pod": 2}),
        ("clientConnection: {qps: -1}", "client_connection.qps", -1),
        ("clientConnection: {qps: 1e3}", "client_connection.qps", 1000),
        ("namespace: 2026-01-01", "namespace", "2026-01-01"),
        ("leaderElection: {leaderElect: false, leaseDuration: 1s}", "leader_election.lease_duration", 1),
    ],
)
def test_values_resolve(body, path, expected):
    assert attribute(configured(body), path) == expected


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0", 0),
        ("-0s", 0),
        ("90s", 90),
        ("1h30m", 5400),
        ("+1.5h", 5400),
        (".5s", 0.5),
        ("1m500ms", 60.5),
        ("2µs", 2e-6),
    ],
)
def test_durations_are_spelled_as_in_go(text, seconds):
    config = configured(f"objectRetentionPolicies: {{workloads: {{afterFinished: '{text}'}}}}")
    assert config.object_retention_policies.workloads.after_finished == pytest.approx(seconds)


def test_transformation_outputs_are_exact():
    config = configured("resources: {transformations: [{input: a.io/mig, outputs: {memory: 5Gi, a.io/gpu: 0.1}}]}")
    [rule] = config.resources.transformations
    assert (rule.strategy, rule.outputs) == ("Retain", {"memory": 5 << 30, "a.io/gpu": Fraction(1, 10)})


@pytest.mark.parametrize(
    ("body", "own", "namespace", "lease"),
    [
        ("", "pod", "pod", "pod"),
        ("namespace: file", "pod", "file", "pod"),
        ("namespace: file", "", "file", "file"),
        ("leaderElection: {resourceNamespace: locks}", "pod", "pod", "locks"),
    ],
)
def test_namespaces_follow_where_the_manager_runs(body, own, namespace, lease):
    config = configured(body, own_namespace=own)
    assert (config.namespace, config.leader_election.resource_namespace) == (namespace, lease)
    selector = config.managed_jobs_namespace_selector
    assert [name for name in ("kube-system", namespace, "team") if selector.matches({NAME: name})] == ["team"]


def test_a_given_namespace_selector_replaces_the_default():
    selector = configured("managedJobsNamespaceSelector: {matchLabels: {batch: 'on'}}").managed_jobs_namespace_selector
    assert selector.matches({"batch": "on"})
    assert not selector.matches({NAME: "team"})


def test_a_configuration_is_frozen():
    with pytest.raises(ValidationError, match="frozen"):
        load().webhook.port = 1


@pytest.mark.parametrize("suite", [name for name, openssl in CIPHER_SUITES.items() if openssl])
def test_openssl_knows_each_cipher_suite(suite):
    tls = configured(f"tls: {{cipherSuites: [TLS_AES_128_GCM_SHA256, {suite}]}}").tls
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_ciphers(tls.openssl_ciphers)
    [offered] = [cipher for cipher in context.get_ciphers() if cipher["protocol"] != "TLSv1.3"]
    assert offered["symmetric"].upper().replace("-", "_") in suite


@pytest.mark.parametrize(
    ("groups", "curve"), [([29, 23], "prime256v1"), ([24], "secp384r1"), ([25], "secp521r1"), ([4588, 29], "X25519")]
)
def test_the_lowest_curve_is_chosen_by_openssls_name(groups, curve):
    assert configured(f"tls: {{curvePreferences: {groups}}}").tls.openssl_curve == curve


@pytest.mark.parametrize("body", ["", "waitForPodsReady: {timeout: 1m}\nfairSharing: {enable: false}"])
def test_v1beta1_blocks_are_off_unless_enabled(body):
    config = configured(body, "v1beta1")
    assert (config.wait_for_pods_ready, config.fair_sharing) == (None, None)


def test_v1beta1_has_its_own_defaults_and_drops_retired_keys():
    old = """
waitForPodsReady: {enable: true}
fairSharing: {enable: true}
queueVisibility: {updateIntervalSeconds: 5}
integrations: {labelKeysToCopy: [team], podOptions: {podSelector: {}}}"""
    new = """
waitForPodsReady: {timeout: 5m, blockAdmission: true, recoveryTimeout: 5m}
fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}
integrations: {labelKeysToCopy: [team]}"""
    assert configured(old, "v1beta1") == configured(new)


def test_v1beta1_keeps_what_is_given():
    ready = configured("waitForPodsReady: {enable: true, blockAdmission: false, timeout: 1s}", "v1beta1")
    assert (ready.wait_for_pods_ready.block_admission, ready.wait_for_pods_ready.timeout) == (False, 1)


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ("waitForPodsReady: {enabled: true}", "waitForPodsReady.enabled"),
        ("fairSharing: {enable: 'true'}", "fairSharing.enable"),
        ("fairSharing: true", "fairSharing"),
    ],
)
def test_v1beta1_blocks_are_checked_even_when_off(body, path):
    assert [line.partition(": ")[0] for line in complaints(body, "v1beta1")] == [path]
