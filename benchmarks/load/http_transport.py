"""The load generator's HTTP connections.

httpx's own pool takes longer the more requests wait in it, so a crowd that is refused again and
again would stall the generator's clock for seconds. aiohttp's does not.
"""

import aiohttp
import httpx

_KEEP_ALIVE_SECONDS = 3.0  # less than the server's


class AiohttpTransport(httpx.AsyncBaseTransport):
    """Sends an httpx client's requests on any number of connections. It needs a running loop."""

    def __init__(self, timeout: float) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS),
            timeout=aiohttp.ClientTimeout(total=timeout),
            auto_decompress=False,
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        try:
            async with self._session.request(
                request.method,
                str(request.url),
                headers=request.headers.multi_items(),
                data=request.content or None,
                allow_redirects=False,
            ) as response:
                body = httpx.ByteStream(await response.read())
        except (TimeoutError, aiohttp.ClientError) as error:
            raise httpx.TransportError(str(error) or type(error).__name__) from None
        return httpx.Response(response.status, headers=response.raw_headers, stream=body)

    async def aclose(self) -> None:
        await self._session.close()
