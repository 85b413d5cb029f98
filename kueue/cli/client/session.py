"""This module gives a command its session, from the connection flags, and turns errors into messages."""

import functools
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import click

from kueue.cli.flag_values import key_value, parse_duration
from kueue.cli.groups import connection_flags
from kueue.cli.lazy_imports import import_aiohttp_without_certificates
from kueue.cli.text import clean, note
from kueue.client.cluster.session import Session
from kueue.client.errors import ClientError, InvalidInput, InvalidOption, as_client_errors

if TYPE_CHECKING:
    from kueue.kube.auth.rest_config import Overrides

_T = TypeVar("_T")

all_namespaces_option = click.option("-A", "--all-namespaces", is_flag=True, help="Look in every namespace.")


def open_session(flags: Mapping[str, Any]) -> Session:
    return Session(
        flags.get("--kubeconfig"),
        flags.get("--context"),
        flags.get("--namespace"),
        overrides=_overrides(flags),
        request_timeout=parse_duration("--request-timeout", flags.get("--request-timeout", "0")),
        user_agent="kubectl-kueue",
        on_warning=lambda text: note(f"Warning: {text}"),
    )


def _overrides(flags: Mapping[str, Any]) -> "Overrides":
    from kueue.kube.auth.rest_config import Overrides

    extra: dict[str, list[str]] = {}
    for entry in flags.get("--as-user-extra", ()):
        key, value = key_value("--as-user-extra", entry)
        extra.setdefault(key, []).append(value)
    return Overrides(
        server=flags.get("--server"),
        token=flags.get("--token"),
        certificate_authority=flags.get("--certificate-authority"),
        client_certificate=flags.get("--client-certificate"),
        client_key=flags.get("--client-key"),
        insecure_skip_tls_verify="--insecure-skip-tls-verify" in flags,
        tls_server_name=flags.get("--tls-server-name"),
        cluster=flags.get("--cluster"),
        user=flags.get("--user"),
        as_user=flags.get("--as"),
        as_groups=flags.get("--as-group", ()),
        as_uid=flags.get("--as-uid"),
        as_user_extra=extra,
    )


def run(flags: Mapping[str, Any], work: Callable[[Session], Awaitable[_T]]) -> _T:
    """Run `work` in a new session, and turn any error from the cluster into a message of one line."""
    import asyncio

    import_aiohttp_without_certificates()

    async def in_session() -> _T:
        session = open_session(flags)
        try:
            return await work(session)
        finally:
            await session.close()

    try:
        with as_client_errors():
            return asyncio.run(in_session())
    except InvalidOption as error:
        raise click.UsageError(f"{_flag_of(error.option)}: {error.problem.removesuffix('.')}.") from error
    except InvalidInput as error:
        raise click.UsageError(str(error)) from error
    except ClientError as error:
        raise click.ClickException(clean(error)) from error


def on_cluster(command: Callable[..., Awaitable[_T]]) -> Callable[..., _T]:
    """Turn `async def command(session, ...)` into the plain function that click calls."""

    @functools.wraps(command)
    def call(**arguments: Any) -> _T:
        return run(connection_flags(click.get_current_context()), lambda session: command(session, **arguments))

    return call


def with_client(command: Callable[..., Awaitable[_T]]) -> Callable[..., _T]:
    """Turn `async def command(client, ...)`, which uses the Python client, into the plain function that click calls."""

    @functools.wraps(command)
    def call(**arguments: Any) -> _T:
        from kueue.client.asynchronous import REQUEST_SECONDS, AsyncClient

        # With no limit on a request, a connection that died in silence would hold up a wait for good.
        flags = {"--request-timeout": f"{REQUEST_SECONDS}s", **connection_flags(click.get_current_context())}
        return run(flags, lambda session: command(AsyncClient._in_session(session), **arguments))

    return call


def _flag_of(option: str) -> str:
    """Return the flag that sets one of the client's options."""
    return next((each.opts[-1] for each in click.get_current_context().command.params if each.name == option), option)
