"""This module fetches the pages of a list in the background, ahead of the code that reads them."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator
from typing import Self


class Listing:
    """Fetching starts at once. Pages wait as bytes, which are a tenth the size of their parsed objects."""

    def __init__(self, pages: AsyncGenerator[bytes, None], pages_ahead: int = 2) -> None:
        self.began = time.monotonic()
        self._fetched: asyncio.Queue[bytes | Exception | None] = asyncio.Queue(pages_ahead)
        self._fetching = asyncio.create_task(self._fetch(pages))

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        page = await self._fetched.get()
        if isinstance(page, Exception):
            raise page
        if page is None:
            raise StopAsyncIteration
        return page

    async def aclose(self) -> None:
        self._fetching.cancel()
        await asyncio.gather(self._fetching, return_exceptions=True)

    async def _fetch(self, pages: AsyncGenerator[bytes, None]) -> None:
        try:
            async with contextlib.aclosing(pages):
                async for page in pages:
                    await self._fetched.put(page)
        except Exception as error:
            await self._fetched.put(error)
        else:
            await self._fetched.put(None)
