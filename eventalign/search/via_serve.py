"""Letting a running `serve` answer a command's search, since it has the vectors and models loaded."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel

from eventalign.search.query import Hit, Query
from resources.files import file_lock
from resources.home import Home
from resources.stamps import stamp

PROBE_SECONDS = 5
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # of a server that listens on every address


class Answer(BaseModel):
    items: list[Hit]
    waiting: int


def http_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def offering_search(home: Home, listener: socket.socket) -> Iterator[None]:
    """Tell commands where the API is. The address counts only while its file is locked, which a kill ends too."""
    host, port = listener.getsockname()[:2]
    _address_file(home).write_text(f"{_setup(home)} {http_url(_LOOPBACK.get(host, host), port)}")
    # uvicorn closes the listener early. The copy keeps the port ours, so that no other program gets a command's token.
    with listener.dup(), file_lock(_address_file(home)):
        yield


def ask_serve(home: Home, query: Query) -> Answer | None:
    """None if no `serve` with the same settings answers. The caller then searches, and meets any error itself."""
    if not (address := _address(home)):
        return None
    import httpx

    fields = {name: value for name, value in asdict(query).items() if value is not None}
    fields |= {name: value.isoformat() for name, value in fields.items() if isinstance(value, datetime)}
    fields["q"] = fields.pop("text")
    token = home.settings.read_token or home.settings.write_token
    headers = {b"Authorization": f"Bearer {token.get_secret_value().strip()}".encode()} if token else {}
    try:
        with httpx.Client(base_url=address, trust_env=False) as client:
            client.head("/api/", timeout=PROBE_SECONDS)  # any answer will do. After Ctrl-Z there is none
            # With no time limit, since `serve` may still be loading what the caller would have to load too.
            response = client.get("/api/search", params=fields, headers=headers, timeout=None)
    except httpx.TransportError, httpx.InvalidURL:  # it is stopping, or the query is too long for an address
        return None
    return Answer.model_validate_json(response.content) if response.is_success else None


def _address(home: Home) -> str | None:
    if not os.access(file := _address_file(home), os.R_OK | os.W_OK):  # locking opens it for writing
        return None
    with file_lock(file, wait=False, shared=True) as stopped:
        setup, _, address = file.read_text().partition(" ")
    return address if not stopped and setup == _setup(home) else None


def _address_file(home: Home) -> Path:
    return home.settings.home / ".serve.address"


def _setup(home: Home) -> str:
    """What must be the same for both, or the address or the hits would be others. Variables can set each apart."""
    settings = home.settings
    stores = str(home.db.url), settings.milvus_uri
    models = settings.text_model, settings.image_model, settings.image_query_model
    return stamp(version("eventalign"), socket.gethostname(), stores, models, settings.timezone)
