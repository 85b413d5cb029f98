"""Fetches the programs that the node needs: there is no way out of its network."""

import asyncio

from kueue.sandbox.programs import program

if __name__ == "__main__":
    for name in ("etcd", "kube-apiserver", "kubectl", "helm"):
        asyncio.run(program(name))
