"""This module asks kubernetes-asyncio's loader for the credentials that it handles as kubectl does, or did.

Those are a user name with a password, and the `gcp` auth provider.
"""

from kubernetes_asyncio.client import Configuration
from kubernetes_asyncio.config import ConfigException
from kubernetes_asyncio.config.kube_config import KubeConfigLoader

from kueue.kube.client.errors import KubeconfigError
from kueue.objects import Json


async def authorization(user: Json) -> str:
    """Return the Authorization header's value. The loader keeps a refreshed token in `user`."""
    name = (user.get("auth-provider") or {}).get("name")
    if user.get("auth-provider") and name != "gcp":
        raise KubeconfigError(f"the auth-provider {name!r} is not supported: use an exec plugin")
    basic = {"username": user.get("username"), "password": user.get("password") or ""}
    # Given a real server, the loader would write the client's private key to a temporary file.
    config = {
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {"server": ""}}],
        "users": [{"name": "only", "user": {"auth-provider": user["auth-provider"]} if name else basic}],
    }
    loader = KubeConfigLoader(config, active_context="only")
    try:
        await loader.load_and_set(Configuration())
    except (ConfigException, OSError, ValueError, KeyError, TypeError) as error:
        raise KubeconfigError(f"the auth-provider {name} failed: {error}") from error
    return loader.token
