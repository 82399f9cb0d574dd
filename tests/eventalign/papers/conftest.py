"""A quick arXiv on loopback."""

import os

import pytest

from eventalign.papers import arxiv as client
from tests.eventalign.papers.mock_arxiv import serving


@pytest.fixture
def arxiv(_own_environment, monkeypatch):
    """Ask for this before a home, so that the home's settings lead here."""
    monkeypatch.setattr(client, "PAUSE", 0.001)
    with serving() as server:
        os.environ["EVENTALIGN_ARXIV_URL"] = server.url
        yield server
