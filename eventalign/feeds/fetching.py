"""Fetching an address within limits of time and size. An address that the user did not list must be public."""

import asyncio
import logging
import socket
import zlib
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from preprocessing_assets.sources.fields.ids import host_of
from resources.retry_after import retry_after
from resources.user_agent import USER_AGENT

SECONDS = 30  # for a whole answer, with its redirects
CONNECT_SECONDS = 10
MAX_BYTES = 20 << 20
MAX_REDIRECTS = 5
AT_ONCE = 64  # requests
AT_ONCE_PER_HOST = 4
BUSY_SECONDS = 60  # the wait after a 429 or 503 that names none
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")


class FetchError(Exception):
    """Why an address gave nothing. It names at most the host, since the rest may hold a password."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait  # the seconds for which the server asks to be left alone


@dataclass(frozen=True)
class Answer:
    url: httpx.URL  # after redirects
    headers: httpx.Headers
    body: bytes
    is_unchanged: bool


def is_public(address: str) -> bool:
    """Whether an IP address is on the internet. An IPv6 address that stands for an IPv4 one is judged as that."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        ip = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour or ip
    return ip.is_global and not ip.is_multicast and (ip.version == 4 or ip in _GLOBAL_UNICAST)


class _PublicOnly(httpx.AsyncHTTPTransport):
    """Connects to the very address that it has checked. A second look-up of the name could give another."""

    def __init__(self) -> None:
        # A connection is not kept, since the next site at its address must show a certificate of its own.
        super().__init__(limits=httpx.Limits(max_keepalive_connections=0))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        host = request.url.raw_host.decode()
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        if not (addresses := list(filter(is_public, (str(entry[4][0]) for entry in found)))):
            raise FetchError(f"{host} is not a public address")
        extensions = {**request.extensions, "sni_hostname": host}
        *others, last = (
            httpx.Request("GET", request.url.copy_with(host=address), headers=request.headers, extensions=extensions)
            for address in addresses
        )
        for pinned in others:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):  # the last one's failure is reported
                return await super().handle_async_request(pinned)
        return await super().handle_async_request(last)


@dataclass(frozen=True)
class Fetcher:
    anywhere: httpx.AsyncClient
    public: httpx.AsyncClient
    turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(AT_ONCE))
    host_turns: dict[str, asyncio.Semaphore] = field(
        default_factory=lambda: defaultdict(lambda: asyncio.Semaphore(AT_ONCE_PER_HOST))
    )

    async def get(self, url: str, *, listed: bool, headers: Mapping[str, str] = {}) -> Answer:
        """Only a `listed` address's own host and port may be private. Raises FetchError."""
        try:
            async with self.host_turns[host_of(url)], self.turns, asyncio.timeout(SECONDS):
                encoded = {name.encode(): value.encode("latin-1") for name, value in headers.items()}
                return await self._follow(self.anywhere.build_request("GET", url, headers=encoded), listed)
        except TimeoutError, httpx.TimeoutException:
            raise FetchError("the server did not answer in time") from None
        except httpx.InvalidURL, UnicodeError, OverflowError:
            raise FetchError("the address is malformed") from None
        except (httpx.HTTPError, OSError) as error:
            raise FetchError(f"the connection failed ({str(error)[:200] or type(error).__name__})") from None

    async def _follow(self, request: httpx.Request, listed: bool) -> Answer:
        own_site = request.url.netloc if listed else None
        for _ in range(MAX_REDIRECTS + 1):
            if request.url.scheme not in ("http", "https") or not request.url.host:
                raise FetchError("the address is not one of http or https")
            if (request.url.port or 0) > 0xFFFF:
                raise FetchError("the address is malformed")
            client = self.anywhere if request.url.netloc == own_site else self.public
            async with aclosing(await client.send(request, stream=True)) as response:
                if not response.next_request:
                    return await _read(response)
                request = response.next_request
        raise FetchError(f"it redirects more than {MAX_REDIRECTS} times")


@asynccontextmanager
async def open_fetcher() -> AsyncIterator[Fetcher]:
    logging.getLogger("httpx").setLevel(logging.WARNING)  # it would log each address, with its password and keys
    # Only gzip is asked for, which `_read` can unpack within a limit.
    headers = {"User-Agent": USER_AGENT, "Accept-Encoding": "gzip"}
    timeout = httpx.Timeout(SECONDS, connect=CONNECT_SECONDS)
    async with (
        httpx.AsyncClient(headers=headers, timeout=timeout) as anywhere,
        httpx.AsyncClient(transport=_PublicOnly(), timeout=timeout) as public,
    ):
        yield Fetcher(anywhere, public)


async def _read(response: httpx.Response) -> Answer:
    status, body = response.status_code, bytearray()
    if status != 304 and not response.is_success:
        wait = retry_after(response.headers.get("retry-after", ""), BUSY_SECONDS if status in (429, 503) else 0)
        raise FetchError(f"the server answered with status {status}", wait)
    async for part in response.aiter_raw():
        body += part
        _require_small(body)
    if body.startswith(b"\x1f\x8b"):
        try:
            body[:] = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, MAX_BYTES + 1)
        except zlib.error:
            raise FetchError("the answer's gzip data is damaged") from None
        _require_small(body)
    headers = httpx.Headers(response.headers.raw, encoding="latin-1")  # so that an ETag goes back byte for byte
    return Answer(response.url, headers, bytes(body), status == 304)


def _require_small(body: bytearray) -> None:
    if len(body) > MAX_BYTES:
        raise FetchError(f"the answer is larger than the limit of {MAX_BYTES >> 20} MB")
