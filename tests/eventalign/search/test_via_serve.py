"""`eventalign search` gives the same with and without a running explorer."""

import socket
from contextlib import contextmanager
from threading import Thread

import pytest
import uvicorn
from click.testing import CliRunner

from eventalign.cli import cli
from eventalign.search import search as searching
from eventalign.search.query import Query
from eventalign.search.via_serve import ask_serve, offering_search
from eventalign.web.app import create_app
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
    asked = [["flood", "--json"], ["flood", "--kind", "events"], ["fire OR flood", "--since", "2020-01-01", "--json"]]
    with open_home() as home:
        take_in(home, write_batch(tmp_path / "a", news=FLOOD + FIRE))
        alone, refused = [search(*arguments) for arguments in asked], search("flood", "--collection", "none")
        assert all("source" in printed and "wait" in warned for _, printed, warned in alone)
        assert refused[0] == "There is no collection named none."
        with serving(home):
            assert search("flood", "--collection", "none") == refused
            monkeypatch.setattr(searching, "search", lambda *_: pytest.fail("the command searched by itself"))
            monkeypatch.setenv("HTTP_PROXY", "not a proxy")
            assert [search(*arguments) for arguments in asked] == alone
            monkeypatch.setenv("EVENTALIGN_TIMEZONE", "UTC")
            with open_home() as otherwise:
                assert ask_serve(otherwise, Query("flood")) is None
        assert ask_serve(home, Query("flood")) is None
