"""This module sends requests to a manager's own ports, as Prometheus or another Pod would."""

import base64
import ssl
from typing import NamedTuple

import aiohttp
import orjson
from prometheus_client.parser import text_string_to_metric_families

from kueue.install.naming import Install
from kueue.objects.builtin import SECRETS

INSTALL = Install()


class Answer(NamedTuple):
    status: int
    text: str

    @property
    def json(self):
        return orjson.loads(self.text)


class Series(list):
    """The samples of a scrape."""

    def __init__(self, text):
        super().__init__(sample for family in text_string_to_metric_families(text) for sample in family.samples)

    def having(self, metric=None, /, **labels):
        return [each for each in self if metric in (None, each.name) and labels.items() <= each.labels.items()]

    def value(self, metric, /, **labels):
        """The sum over the series with these labels, of which there must be one."""
        found = self.having(metric, **labels)
        assert found, f"no {metric} with {labels}"
        return sum(sample.value for sample in found)


def admin_token(cluster):
    return orjson.loads(cluster.kubeconfig.read_bytes())["users"][0]["user"]["token"]


async def serving_ca(cluster):
    secret = await cluster.client.get(SECRETS, f"{INSTALL.namespace}/{INSTALL.certificate_secret}")
    return base64.b64decode(secret["data"]["ca.crt"]).decode()


async def get(url, tls, token=None, headers=None, **options):
    headers = {**(headers or {}), **({"Authorization": f"Bearer {token}"} if token else {})}
    async with aiohttp.ClientSession() as session, session.get(url, ssl=tls, headers=headers, **options) as response:
        return Answer(response.status, await response.text())


async def ask(cluster, port, path, token=None, *, headers=None, manager=None, certificate=None):
    tls = ssl.create_default_context(cadata=await serving_ca(cluster))
    if certificate:
        tls.load_cert_chain(*certificate)
    url = f"https://{(manager or cluster.manager).host}:{port}{path}"
    return await get(url, tls, token, headers, server_hostname=INSTALL.dns_names[0])


async def scrape(cluster, manager=None):
    answer = await ask(cluster, cluster.manager.ports.metrics, "/metrics", admin_token(cluster), manager=manager)
    assert answer.status == 200
    return Series(answer.text)
