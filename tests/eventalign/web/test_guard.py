"""Who may ask, and how much they may send."""

import asyncio
from dataclasses import replace

import pytest
from pydantic import SecretStr

from eventalign.search.collections import create_collection, list_collections
from eventalign.web.app import create_app

READ, WRITE = "a token to read with", "a token to write with"
NEW = {"url": "/api/collections", "json": {"name": "files"}}


@pytest.fixture
def guarded(make_home):
    return make_home(read_token=SecretStr(READ), write_token=SecretStr(WRITE))


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("127.0.0.1", 200),
        ("[::1]:8000", 200),
        ("rebound.example", 403),
        ("localhost.example:8000", 403),
        ("", 403),
    ],
)
def test_without_tokens_only_loopback_names_are_answered(client, host, status):
    assert client.get("/api/events", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_other_sites_can_neither_read_nor_post(client, newsroom, headers):
    assert client.get("/api/events", headers=headers).status_code == 403
    assert client.post(**NEW, headers=headers | {"Sec-Fetch-Dest": "document"}).status_code == 403
    assert list_collections(newsroom) == []


def test_a_link_from_another_site_opens_under_our_policy(client):
    response = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    policy = response.headers["content-security-policy"]
    assert response.status_code == 200 and "default-src 'none'" in policy and "unsafe" not in policy


def test_the_api_takes_bearer_tokens(guarded, connect):
    client = connect(guarded, headers={"Host": "desk.example"})
    reader, writer, wrong = ({"Authorization": f"Bearer {token}"} for token in (READ, WRITE, READ[:-1]))
    assert [client.get("/api/events", headers=h).status_code for h in ({}, wrong, reader, writer)] == [
        401,
        401,
        200,
        200,
    ]
    assert [client.post(**NEW, headers=h).status_code for h in ({}, wrong, reader, writer)] == [401, 401, 403, 201]
    assert client.get("/static/../api/events").status_code == 401


def test_a_browser_signs_in_and_out(guarded, connect):
    client = connect(guarded)
    login = client.get("/collections?limit=5").url
    assert login.path == "/login"
    assert client.post(login, data={"token": "wrong"}).status_code == 401
    page = client.post(login, data={"token": READ})
    assert str(page.url) == "http://localhost/collections?limit=5" and "Create" not in page.text
    assert "HttpOnly" in page.history[0].headers["set-cookie"]
    assert client.post("/collections", data={"name": "files"}).status_code == 403
    assert "Create" in client.post(login, data={"token": WRITE}).text
    client.post("/logout")
    assert client.get("/api/events").status_code == 401


@pytest.mark.parametrize(
    "target", ["//other.example", "https://other.example", "/\\other.example", "/\t/other.example"]
)
def test_a_redirect_stays_on_the_site(client, target):
    assert client.get("/language/en", params={"next": target}, follow_redirects=False).headers["location"] == "/"
    client.cookies.clear()


def send_endlessly(home, path, headers=()):
    """The status that an endless upload gets, and how many megabytes of it were read."""
    start = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="big.txt"\r\n\r\n'
    read, sent = [], []

    async def receive():
        read.append(1)
        assert len(read) < 20
        return {"type": "http.request", "body": start * (len(read) == 1) + b"a" * 2**20, "more_body": True}

    async def send(message):
        sent.append(message)

    headers = [(b"host", b"localhost"), (b"content-type", b"multipart/form-data; boundary=cut"), *headers]
    scope = {"type": "http", "method": "POST", "path": path, "query_string": b"", "headers": headers}
    asyncio.run(create_app(home)(scope, receive, send))
    return sent[0]["status"], len(read)


def test_a_body_is_stopped_as_soon_as_it_is_too_large(make_home, guarded):
    home = make_home("open", upload_mb=3)
    create_collection(home, "files")
    assert send_endlessly(home, "/api/collections/files/documents") == (413, 4)
    assert send_endlessly(home, "/collections/files/documents", [(b"content-length", b"1100000000")]) == (413, 0)
    assert send_endlessly(guarded, "/collections/files/documents") == (303, 0)
    reader = (b"authorization", f"Bearer {READ}".encode())
    assert send_endlessly(guarded, "/collections/files/documents", [reader]) == (403, 0)
    assert send_endlessly(guarded, "/login") == (413, 1)
    assert send_endlessly(guarded, "/api/collections/files/documents") == (401, 0)


def sign_in(client, token):
    client.post("/login", data={"token": token}, follow_redirects=False)
    return {"Cookie": f"eventalign_key={client.cookies['eventalign_key']}"}


def test_a_cookie_ends_with_signing_out_with_its_time_and_with_a_change_of_either_token(guarded, connect, monkeypatch):
    def status(home, cookie):
        return connect(home).get("/api/events", headers=cookie).status_code

    leaving, staying = connect(guarded), connect(guarded)
    left, stayed = sign_in(leaving, READ), sign_in(staying, READ)
    leaving.post("/logout")
    assert (status(guarded, left), status(guarded, stayed)) == (401, 200)
    rekeyed = replace(guarded, settings=guarded.settings.model_copy(update={"write_token": SecretStr(WRITE * 2)}))
    assert status(rekeyed, stayed) == 401
    monkeypatch.setattr("eventalign.web.sessions.LIFETIME_SECONDS", 0)
    assert status(guarded, stayed) == 401


def test_browsers_are_told_to_keep_no_page(client):
    assert {client.get(url).headers["cache-control"] for url in ("/collections", "/api/events", "/none")} == {
        "no-store"
    }


def test_a_refused_form_gets_a_page_that_says_why_and_leads_back(guarded, connect, monkeypatch):
    def send(**headers):
        return client.post("/collections", data={"name": "files"}, headers=headers)

    client = connect(guarded, headers={"Referer": "http://localhost/collections"}, raise_server_exceptions=False)
    login = send()
    assert "your change was not made" in login.text and login.url.params["next"] == "/collections"
    sign_in(client, READ)
    refusals = {"This token may only read.": send(), "pages are refused.": send(Origin="http://other.example")}
    sign_in(client, WRITE)
    monkeypatch.delattr("eventalign.search.collections.create_collection")
    for cause, page in (refusals | {"eventalign itself failed.": send()}).items():
        assert page.is_error and cause in page.text and 'href="/collections" data-back' in page.text
