"""Searching and collecting, against an arXiv that misbehaves."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise

import dagster as dg
import pytest

from eventalign.definitions import build_definitions
from eventalign.orchestration.launching import open_resources
from eventalign.papers import arxiv as client
from eventalign.papers import collection
from eventalign.papers.arxiv import arxiv_syntax, open_arxiv
from eventalign.papers.assets import arxiv_daily
from eventalign.papers.collection import collect, months
from eventalign.papers.queries import show_paper
from preprocessing_assets.batches import is_batch
from preprocessing_assets.batches.scanning import scan
from resources.errors import UnavailableError, UserError
from resources.mysql.columns import now
from tests.driving import export, take_in
from tests.eventalign.commands import invoke
from tests.eventalign.papers.mock_arxiv import ERROR, FEED, PAGE


def search(home, query="tides", limit=10):
    with open_arxiv(home.db, home.settings) as arxiv:
        return arxiv.search(query, limit)


def received(home):
    return sorted(filter(is_batch, home.settings.receive_dir.iterdir()))


def documents(home):
    return sorted(path.name for batch in received(home) for path in (batch / "documents").iterdir())


def fill(arxiv, count):
    for number in range(1, count + 1):
        arxiv.add(f"2501.{number:05}", f"2025-01-{number:02}T08:00")
    return [f"{paper}v1.html" for paper in arxiv.papers]


def test_search_reads_entries_across_pages(arxiv, home, monkeypatch):
    monkeypatch.setattr(client, "PAGE", 2)
    arxiv.add("astro-ph/0601001", "2006-01-02T14:57")
    fill(arxiv, 3)
    first, *others = search(home, limit=3)
    assert (first.arxiv_id, first.version, len(others)) == ("astro-ph/0601001", "v1", 2)
    assert (first.title, first.abstract) == ("Tides of harbour astro-ph/0601001", "We measure tides & moons.")
    assert (first.authors, first.categories) == (["Ada Lindqvist"], ["cs.CL", "math.CO"])


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ('tides "spring moon"', 'all:tides AND all:"spring moon"'),
        ("tides OR moons", "all:tides OR all:moons"),
        ("cat:cs.CL AND ti:tides", "cat:cs.CL AND ti:tides"),
    ],
)
def test_queries(typed, sent):
    assert arxiv_syntax(typed) == sent


@pytest.mark.parametrize("status", [200, 400])
def test_an_error_feed_is_no_paper(arxiv, home, status):
    arxiv.fail("/api", status, ERROR)
    with pytest.raises(UserError, match="malformed query"):
        search(home)


def test_workers_take_turns(arxiv, any_home, make_home, monkeypatch):
    monkeypatch.setattr(client, "PAUSE", 0.1)
    with ThreadPoolExecutor() as pool:
        list(pool.map(search, [any_home, make_home(), make_home()] * 2))
    assert len(arxiv.requests) == 6
    assert all(later[1] - earlier[2] >= 0.1 for earlier, later in pairwise(arxiv.requests))


def test_retry_after_binds_every_worker(arxiv, home, make_home):
    arxiv.fail("/api", 429, Retry_After=1)
    assert search(home) == []
    assert arxiv.requests[1][1] - arxiv.requests[0][2] >= 1
    arxiv.fail("/api", 503, Retry_After=7200)
    for worker in (home, make_home()):
        with pytest.raises(UnavailableError, match="120 minutes"):
            search(worker)
    assert len(arxiv.requests) == 3


def test_a_redirect_is_followed_only_within_the_site(arxiv, home):
    arxiv.fail("/api", 302, Location="/api/query?search_query=x&start=0&max_results=1")
    fill(arxiv, 2)
    assert len(search(home, limit=1)) == 1
    arxiv.fail("/api", 302, Location=arxiv.url.replace("127.0.0.1", "localhost"))
    with pytest.raises(UserError, match="another site"):
        search(home)


def test_months():
    assert [f"{month:%Y-%m}" for month in months("9911", "2000-01")] == ["1999-11", "1999-12", "2000-01"]
    for first, last in (("2513", "2601"), ("2503", "2501"), ("2025", "2025"), ("8001", "8002")):
        with pytest.raises(UserError):
            months(first, last)


def test_collection_crosses_the_year_and_prefers_html(arxiv, home):
    arxiv.add("2411.00001", "2024-11-30T23:59")
    arxiv.add("2412.00001", "2024-12-31T23:59")
    arxiv.add("2501.00001", "2025-01-01T00:00", "pdf")
    arxiv.add("2501.00002", "2025-01-02T00:00", "")
    arxiv.add("2501.00003", "2025-01-03T00:00")
    arxiv.add("2502.00001", "2025-02-01T00:00")
    arxiv.fail("/html/2501.00003", body="<html>No HTML for this paper</html>")
    assert [(batch.papers, batch.without_text) for batch in collect(home.db, home.settings, "2412", "2501")] == [
        (1, 0),
        (3, 1),
    ]
    assert documents(home) == ["2412.00001v1.html", "2501.00001v1.pdf", "2501.00003v1.pdf"]
    assert all(scan(batch).promised for batch in received(home))
    assert sorted(home.settings.receive_dir.iterdir()) == received(home)
    arxiv.requests.clear()
    assert not list(collect(home.db, home.settings, "2412", "2501"))
    assert (len(arxiv.requests), arxiv.downloads()) == (2, [])


def test_a_month_that_wrongly_seems_empty_is_not_written_off(arxiv, home):
    fill(arxiv, 2)
    arxiv.fail("/api", body=FEED.format(0, ""))
    assert not list(collect(home.db, home.settings, "2501", "2501"))
    assert [batch.papers for batch in collect(home.db, home.settings, "2501", "2501")] == [2]


def test_one_collection_runs_at_a_time(arxiv, home):
    with home.db.lock(collection.LOCK), pytest.raises(UserError, match="Another collection"):
        list(collect(home.db, home.settings, "2501", "2501"))


def test_a_collected_paper_is_linked_to_its_text(arxiv, home):
    arxiv.add("astro-ph/0601001", "2006-01-02T14:57")
    list(collect(home.db, home.settings, "0601", "0601"))
    take_in(home, *received(home))
    paper, (source,) = show_paper(home, "https://arxiv.org/abs/astro-ph/0601001v1"), export(home, "sources")
    assert (paper.source_id, paper.year, paper.categories) == (source["source_id"], 2006, ["cs.CL", "math.CO"])
    assert paper.structure["sections"][0]["url"] == "https://arxiv.org/html/astro-ph/0601001v1#S1"
    assert show_paper(home, source["source_id"]).structure == paper.structure
    assert not export(home, "rejects")


def test_nothing_is_lost_to_broken_replies(arxiv, home, monkeypatch):
    monkeypatch.setattr(client, "PAGE", 2)
    monkeypatch.setattr(client, "WINDOW", 4)
    wanted = fill(arxiv, 9)
    arxiv.fail("start=2", body=FEED.format(9, ""))
    arxiv.fail("start=2", body=FEED.format(0, ""))
    arxiv.fail("start=0", body="<feed")
    arxiv.fail("start=0", 429)
    arxiv.fail("202501040800", body=FEED.format(0, ""))
    arxiv.fail("/html/2501.00002", body=PAGE[:200], Content_Length=5000)
    arxiv.fail("/html/2501.00003", body=PAGE[:200])
    arxiv.fail("/html/2501.00004", 503, times=2)
    assert sum(batch.papers for batch in collect(home.db, home.settings, "2501", "2501")) == 9
    assert documents(home) == wanted
    assert all(path.read_text().endswith("</html>") for path in received(home)[0].glob("documents/*"))
    assert max(int(query["start"]) for query in arxiv.queries) == 2


def test_a_403_stops_at_once_and_the_next_run_goes_on(arxiv, home, monkeypatch):
    monkeypatch.setattr(collection, "BATCH", 2)
    wanted = fill(arxiv, 5)
    arxiv.fail("/html/2501.00004", 403)
    with pytest.raises(UserError, match="403"):
        list(collect(home.db, home.settings, "2501", "2501"))
    assert (arxiv.requests[-1][0], documents(home)) == ("/html/2501.00004v1", wanted[:2])
    arxiv.requests.clear()
    list(collect(home.db, home.settings, "2501", "2501"))
    assert "[202501020800 TO" in arxiv.queries[-1]["search_query"]
    assert (arxiv.downloads(), documents(home)) == (["/html/2501.00004v1", "/html/2501.00005v1"], wanted)


def test_papers_that_fail_wait_and_bar_no_others(arxiv, home, monkeypatch):
    monkeypatch.setattr(collection, "BATCH", 4)
    wanted = fill(arxiv, 6)
    for number in (1, 2, 3):
        arxiv.fail(f"/html/2501.0000{number}", 500, times=client.ATTEMPTS)
    assert [(batch.papers, len(batch.failures)) for batch in collect(home.db, home.settings, "2501", "2501")] == [
        (1, 3),
        (2, 0),
    ]
    assert [batch.papers for batch in collect(home.db, home.settings, "2501", "2501")] == [3]
    assert documents(home) == wanted


def test_collection_stops_when_arxiv_is_down(arxiv, home):
    fill(arxiv, 9)
    arxiv.fail("/html", 503, times=100)
    arxiv.fail("id%3A", 503, times=100)
    with pytest.raises(UnavailableError, match="503"):
        list(collect(home.db, home.settings, "2501", "2501"))
    assert len(set(arxiv.downloads())) == collection.FAILURES


def test_a_limit_and_another_query_fetch_nothing_twice(arxiv, home):
    wanted = fill(arxiv, 5)
    assert sum(batch.papers for batch in collect(home.db, home.settings, "2501", "2502", limit=2)) == 2
    assert sum(batch.papers for batch in collect(home.db, home.settings, "2501", "2502", "cat:cs.CL")) == 3
    assert (documents(home), len(arxiv.downloads())) == (wanted, 5)


def test_a_paper_that_is_announced_late_is_found(arxiv, home):
    earlier, later = now() - timedelta(days=9), now() - timedelta(days=2)
    for paper, submitted in (("2501.00001", later), ("2501.00002", earlier)):
        arxiv.add(paper, f"{submitted:%Y-%m-%dT%H:%M}")
        assert [batch.papers for batch in collect(home.db, home.settings, f"{earlier:%y%m}", f"{later:%y%m}")] == [1]


def test_jobs_and_schedule(arxiv, make_home):
    home = make_home(arxiv_query="cat:cs.CL")
    definitions = build_definitions()
    arxiv.add("2501.00001", f"{now():%Y-%m-%dT%H:%M}")
    assert arxiv_daily.default_status == dg.DefaultScheduleStatus.STOPPED
    with dg.instance_for_test() as instance:
        request = arxiv_daily(dg.build_schedule_context(instance, now(), resources=open_resources(home)))
    assert definitions.resolve_job_def("arxiv_collect").execute_in_process(request.run_config).success
    assert documents(home) == ["2501.00001v1.html"]
    config = {"ops": {"search_arxiv": {"config": {"query": "tides"}}}}
    assert definitions.resolve_job_def("arxiv_search").execute_in_process(config).success
    assert arxiv.queries[-1]["search_query"] == "all:tides"


def test_commands_keep_three_seconds_between_them(arxiv, monkeypatch):
    monkeypatch.undo()  # the real pause
    assert "nothing new" in invoke("arxiv", "collect", "--from", "2501").stdout
    fill(arxiv, 1)
    assert json.loads(invoke("arxiv", "search", "tides", "--json").stdout)[0]["arxiv_id"] == "2501.00001"
    assert arxiv.requests[1][1] - arxiv.requests[0][2] >= 3
