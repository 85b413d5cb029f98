"""This package finds the cluster to connect to, and the credentials to present to it.

kubernetes-asyncio loads kubeconfigs and the credentials that need a program or a protocol. Importing any part of it
also imports all of its generated models, which take about 40 MiB. Only kubeconfig.py, providers.py, exec_plugin.py and
oidc.py import it, and they are imported on first use. A manager that has a ServiceAccount's token never loads them,
and `kueue.cli.lazy_imports` spares the commands most of that cost.
"""
