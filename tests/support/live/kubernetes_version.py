"""This module gives the minor version of the Kubernetes that the tests run on."""

from kueue.sandbox.programs import KUBERNETES_VERSION

MINOR = int(KUBERNETES_VERSION.split(".")[1])
