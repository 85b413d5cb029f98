"""This module limits how much is read from an untrusted server, which might never stop sending."""

import aiohttp

from kueue.kube.client.errors import Undecided

# A page holds 250 objects, and etcd takes none above 1.5 MiB.
UNTRUSTED_REPLY_BYTES = 64 * 2**20
EVENTS_IN_A_REPLY = 8  # The limit on a watch event is this many times smaller than that on a reply.


async def read_reply(response: aiohttp.ClientResponse, most: int | None) -> bytes:
    if most is None:
        return await response.read()
    chunks, size = [], 0
    async for chunk in response.content.iter_any():
        if (size := size + len(chunk)) > most:
            raise Undecided(f"the server's reply is larger than {most >> 20} MiB")
        chunks.append(chunk)
    return b"".join(chunks)


def check_event(unended: bytes, most_in_a_reply: int | None) -> None:
    if most_in_a_reply is not None and len(unended) > (most := most_in_a_reply // EVENTS_IN_A_REPLY):
        raise Undecided(f"an event of the server's watch is larger than {most >> 20} MiB")
