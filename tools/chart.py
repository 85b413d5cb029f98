"""This module generates the derived files of the Helm chart. Its values.yaml and other templates are hand-written."""

import json
import textwrap

from kueue import __version__
from kueue.api.config.model import V1BETA2
from kueue.api.crds import definitions
from kueue.api.frameworks import FRAMEWORKS, READS, SHIPPED
from kueue.documents import dump
from kueue.install import monitoring
from kueue.install.naming import Install
from kueue.install.webhooks import Action, labelled_entries, own_entries, shared_entries
from kueue.objects import Json
from tools import chart_rules, chart_values
from tools.generate import ROOT

FOLDER = "charts/kueue"

_NOTICE = "Written by `make generate` from {}."
_RELEASE = Install(prefix="{{ $name }}", namespace="{{ $.Release.Namespace }}")
_CRD_HEAD = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {name}
  {{{{- include "kueue.crdMetadata" (list . {converted}) | nindent 2 }}}}
spec:
"""


def files() -> dict[str, str]:
    values = chart_values.read((ROOT / FOLDER / "values.yaml").read_text(encoding="utf-8"))
    derived = {
        "Chart.yaml": _data("kueue/__init__.py", _chart()),
        "README.md": chart_values.readme(values),
        "values.schema.json": json.dumps(chart_values.schema(values), indent=2) + "\n",
        "files/frameworks.yaml": _data("kueue/api/frameworks.py", _frameworks()),
        "files/configuration.yaml": _data("kueue/api/frameworks.py", _default_configuration()),
        "files/configuration-rules.json": json.dumps(chart_rules.rules(), indent=1) + "\n",
        "files/alerts.yaml": _data("kueue/install/monitoring.py", monitoring.alert_rules()),
        "files/dashboard.json": json.dumps(monitoring.dashboard(), indent=2) + "\n",
        "templates/webhook/_entries.tpl": _template(
            "kueue/install/webhooks.py", _webhooks("mutate", "mutating") + "\n" + _webhooks("validate", "validating")
        ),
        **{f"templates/crds/{crd['spec']['names']['plural']}.yaml": _crd(crd) for crd in definitions()},
    }
    return {f"{FOLDER}/{name}": content for name, content in derived.items()}


def _data(source: str, content: Json) -> str:
    return f"# {_NOTICE.format(source)}\n{dump(content)}"


def _template(source: str, text: str) -> str:
    return "{{- /* " + _NOTICE.format(source) + " */ -}}\n" + text


def _chart() -> Json:
    return {
        "apiVersion": "v2",
        "name": "kueue",
        "description": "A batch queueing controller for Kubernetes: an independent implementation of Kueue's API",
        "type": "application",
        "version": __version__,
        "appVersion": __version__,
        "kubeVersion": ">=1.30.0-0",  # The webhooks' matchConditions need this version.
    }


def _frameworks() -> Json:
    return {
        name: {"group": kind.group, "resource": kind.plural, "kind": kind.kind}
        | ({"reads": [each.plural for each in READS[kind]]} if kind in READS else {})
        for name, kind in FRAMEWORKS.items()
    }


def _default_configuration() -> Json:
    return {"apiVersion": V1BETA2, "kind": "Configuration", "integrations": {"frameworks": list(SHIPPED)}}


def _webhooks(action: Action, name: str) -> str:
    client_config = {"service": {"name": _RELEASE.webhook_service, "namespace": _RELEASE.namespace, "port": 443}}
    lines = [
        '{{- define "kueue.webhooks.' + name + '" }}',
        '{{- $name := include "kueue.fullname" . }}',
        '{{- $frameworks := include "kueue.frameworks" . | fromYamlArray }}',
        '{{- $namespaces := include "kueue.managedNamespaces" . }}',
        dump(own_entries(action, _RELEASE, client_config)).rstrip(),
    ]
    if shared := shared_entries(action, _RELEASE, client_config):
        lines.append(_in_managed_namespaces(shared))
    for framework in FRAMEWORKS:
        entry = _in_managed_namespaces(labelled_entries(action, _RELEASE, client_config, framework))
        lines += ['{{- if has "' + framework + '" $frameworks }}', entry, "{{- end }}"]
    text = "\n".join([*lines, "{{- end }}\n"])
    text = text.replace("MANAGED_NAMESPACES", "{{ $namespaces }}")
    text = text.replace("port: 443", "port: {{ (first .Values.webhookService.ports).port }}")
    return text.replace("Policy: Never", "Policy: {{ .Values.mutatingWebhook.reinvocationPolicy }}")


def _in_managed_namespaces(entries: list[Json]) -> str:
    return dump([each | {"namespaceSelector": "MANAGED_NAMESPACES"} for each in entries]).rstrip()


def _crd(crd: Json) -> str:
    spec = dict(crd["spec"])
    converted = spec.pop("conversion", None) is not None
    text = _CRD_HEAD.format(name=crd["metadata"]["name"], converted=json.dumps(converted))
    if converted:
        text += '  {{- include "kueue.conversion" . | nindent 2 }}\n'
    return _template("kueue/api", text + textwrap.indent(dump(spec).replace("{{", '{{ "{{" }}'), "  "))
