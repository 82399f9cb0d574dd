"""`eventalign search` gives the same with and without a running explorer."""

import socket
from contextlib import contextmanager
from threading import Thread

import pytest
import uvicorn
from click.testing import CliRunner

from eventalign.cli import cli
from eventalign.search import search as searching
from eventalign.search import via_serve
from eventalign.search.query import Query
from eventalign.search.via_serve import ask_serve, offering_search
from eventalign.web.app import create_app
from eventalign.web.queries.search import SearchParams, find
from resources.home import open_home
from tests.driving import take_in, write_batch
from tests.eventalign.newsroom import FIRE, FLOOD


@contextmanager
def serving(home):
    server = uvicorn.Server(uvicorn.Config(create_app(home), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener, offering_search(home, listener):
        (thread := Thread(target=server.run, args=[[listener]])).start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()


def search(*arguments):
    done = CliRunner().invoke(cli, ["search", *arguments])
    return str(done.exception), done.stdout, done.stderr


def test_a_running_explorer_answers_for_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENTALIGN_READ_TOKEN", "a token of some length")
    monkeypatch.setenv("EVENTALIGN_TIMEZONE", "Asia/Shanghai")
    asked = [
        ["flood", "--json"],
        ["flood", "--kind", "events"],
        ["fire OR flood", "--since", "2020-01-01", "--json"],
        ["flood \udcff\t&+%", "--kind", "passages", "--until", "2030-01-01T08:00:00+08:00", "--place", "", "--json"],
        ["fire OR flood", "--limit", "1", "--offset", "1", "--min-score", "0.00001", "--until", "2030-01-01"],
    ]
    with open_home() as home:
        take_in(home, write_batch(tmp_path / "a", news=FLOOD + FIRE))
        alone, refused = [search(*arguments) for arguments in asked], search("flood", "--collection", "none")
        assert all("source" in printed and "wait" in warned for _, printed, warned in alone)
        assert refused[0] == "There is no collection named none."
        with serving(home):
            assert search("flood", "--collection", "none") == refused
            monkeypatch.setattr(searching, "search_page", lambda *_: pytest.fail("the command searched by itself"))
            monkeypatch.setenv("HTTP_PROXY", "not a proxy")
            assert [search(*arguments) for arguments in asked] == alone
            monkeypatch.setenv("EVENTALIGN_TIMEZONE", "UTC")
            with open_home() as otherwise:
                assert ask_serve(otherwise, Query("flood")) is None
        assert ask_serve(home, Query("flood")) is None


def test_the_command_searches_as_deep_as_the_api(home, monkeypatch):
    limits = []
    monkeypatch.setattr(searching, "search", lambda _, query: limits.append(query.limit) or [])
    find(home, SearchParams(q="flood", limit=300))
    search("flood", "--limit", "300")
    assert limits == [301, 301]


def test_a_suspended_explorer_is_passed_over(home, monkeypatch):
    monkeypatch.setattr(via_serve, "PROBE_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as listener, offering_search(home, listener):
        assert ask_serve(home, Query("flood")) is None


def test_no_other_program_can_take_the_port_while_commands_are_sent_there(home):
    with socket.create_server(("127.0.0.1", 0)) as listener, offering_search(home, listener):
        address = listener.getsockname()
        listener.close()  # as uvicorn does when it begins to stop
        with pytest.raises(OSError, match="in use"):
            socket.create_server(address)
