"""This module runs a real Prometheus."""

import base64
import contextlib
import json
import re

import aiohttp
import pytest

from kueue.objects.builtin import SECRETS
from kueue.sandbox.ports import LOOPBACK
from kueue.sandbox.process import Process
from kueue.sandbox.programs import program


@contextlib.asynccontextmanager
async def scraping(plane, client, monitor, routes):
    """As the Prometheus Operator would set it up. `routes` maps the Pods' addresses to those of local processes."""
    async with running(plane.folder, plane.ports.take(), await _scrape_job(plane, client, monitor, routes)) as api:
        yield api


@contextlib.asynccontextmanager
async def running(folder, port, job, rules=None):
    """Yields a function that queries its API."""
    (folder / "rules.json").write_text(json.dumps(rules or {}))
    intervals = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    file = folder / "prometheus.json"
    file.write_text(json.dumps({"global": intervals, "rule_files": ["rules.json"], "scrape_configs": [job]}))
    address = f"{LOOPBACK}:{port}"
    flags = [f"--config.file={file}", f"--storage.tsdb.path={folder / 'series'}", f"--web.listen-address={address}"]
    process = Process("prometheus", folder)
    process.spawn([await program("prometheus"), *flags], {})
    try:
        await process.wait_until_ready(f"http://{address}/-/ready")
        async with aiohttp.ClientSession(f"http://{address}/api/v1/") as session:

            async def api(path, **parameters):
                async with session.get(path, params=parameters) as response:
                    reply = await response.json()
                if reply["status"] != "success":
                    pytest.fail(f"{parameters}: {reply['error']}")
                return reply["data"]

            yield api
    finally:
        process.kill()


async def _scrape_job(plane, client, monitor, routes):
    namespace, [endpoint] = monitor["metadata"]["namespace"], monitor["spec"]["endpoints"]
    assert endpoint["bearerTokenFile"] == "/var/run/secrets/kubernetes.io/serviceaccount/token"
    authorization = {"credentials": await plane.service_account_token("monitoring", "prometheus-k8s")}
    source = endpoint["tlsConfig"]["ca"]["secret"]
    secret = await client.get(SECRETS, f"{namespace}/{source['name']}")
    ca_file = plane.folder / "scrape-ca.crt"
    ca_file.write_bytes(base64.b64decode(secret["data"][source["key"]]))
    kept = {
        f"__meta_kubernetes_service_label_{re.sub(r'[^a-zA-Z0-9]', '_', label)}": value
        for label, value in monitor["spec"]["selector"]["matchLabels"].items()
    } | {"__meta_kubernetes_endpoint_port_name": endpoint["port"]}
    keep = [{"action": "keep", "source_labels": [label], "regex": re.escape(value)} for label, value in kept.items()]
    reroute = [
        {
            "source_labels": ["__address__"],
            "target_label": "__address__",
            "regex": f"{pod}:(.*)",
            "replacement": f"{local}:$1",
        }
        for pod, local in routes.items()
    ]
    discovery = {
        "role": "endpoints",
        "api_server": plane.url,
        "namespaces": {"names": [namespace]},
        "authorization": authorization,
        "tls_config": {"ca_file": str(plane.ca_file)},
    }
    return {
        "job_name": monitor["metadata"]["name"],
        "kubernetes_sd_configs": [discovery],
        "relabel_configs": keep + reroute,
        "scheme": endpoint["scheme"],
        "metrics_path": endpoint["path"],
        "authorization": authorization,
        "tls_config": {"ca_file": str(ca_file), "server_name": endpoint["tlsConfig"]["serverName"]},
    }
