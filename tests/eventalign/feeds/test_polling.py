"""Polling feeds on a loopback server. No test names any other address to connect to."""

import gzip
import json
import logging
import random
from dataclasses import replace
from datetime import timedelta
from itertools import repeat

import dagster as dg
import pytest
import sqlalchemy as sa
from alembic import command, config
from fastapi.testclient import TestClient

from eventalign.definitions import build_definitions
from eventalign.feeds import delivery, fetching, items, listing, parsing, polling
from eventalign.feeds.jobs import feed_schedule, poll_feeds
from eventalign.feeds.listing import LOCK, add_feeds, due_feeds, feed_statuses, list_feeds
from eventalign.web.app import create_app
from eventalign.web.translation import translate
from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import archived_files
from resources.errors import UserError
from resources.mysql import migrations
from resources.mysql.columns import now
from resources.mysql.feed_schema import T_Polled_Item
from resources.user_agent import USER_AGENT
from tests.driving import export, only
from tests.eventalign.commands import invoke
from tests.eventalign.mock_site import mock_site, self_signed

WHOLE = "Divers worked through the night at the Orra dam, where the third gate jammed & a <sluice> gave way."
PAGE = f"""<!doctype html><html><title>Dam</title><body><nav><a href="/">Home</a></nav><article>
<p>{WHOLE.replace("&", "&amp;").replace("<", "&lt;")}</p>
<p>The water board said that the valley's roads would stay closed until Friday, and asked residents to keep away.</p>
</article></body></html>"""


def item(name, title=None, link=None):
    return f"""<item><guid isPermaLink="false">{name}</guid><title>{title or f"Report {name}"}</title>
    <link>{link or f"/{name}"}</link><description>In short.</description>
    <pubDate>Tue, 05 Mar 2024 08:00:00 GMT</pubDate></item>"""


def rss(*items):
    return f'<rss version="2.0"><channel><title>Orra &lt;Times&gt;</title>{"".join(items)}</channel></rss>'


def poll(home, *urls, full_text=None):
    """The records that a poll delivers, batch by batch."""
    add_feeds(home.db, home.settings, urls, full_text)
    records = []
    for batch in delivery.poll(home.db, home.archive, home.settings):
        batches.update(home.db, batch, state="ingested")  # or the command would take it in, which is slow
        for file in archived_files(home.db, batch):
            with open(f"{home.settings.archive_url}/{file.folder}/{file.file}") as lines:  # noqa: PTH123
                records += map(json.loads, lines)
    return records


def ids(records):
    return [record["id"] for record in records]


def status(home):
    return only(feed_statuses(home.db, home.settings))


@pytest.fixture
def public_site(site, monkeypatch):
    """The site, which alone now counts as public."""
    monkeypatch.setattr(fetching, "is_public", lambda address: address == "127.0.0.1")
    return site


def test_feeds_become_sources_by_command(home, public_site):
    atom = """<?xml version="1.0" encoding="gb2312"?><feed xmlns="http://www.w3.org/2005/Atom"><title>快报</title>
    <entry><id>urn:a</id><title>成都公交司机罢工</title><link href="a.html"/>
    <updated>2024-03-05T09:00:00+08:00</updated>
    <content type="html">&lt;p&gt;约两百条线路停运。&lt;/p&gt;</content></entry></feed>"""
    chinese = public_site.serve("/zh/atom", gzip.compress(atom.encode("gbk")), content_encoding="gzip")
    (home.settings.home / "config.yaml").write_text(f"feeds:\n- {chinese}\n")
    public_site.serve("/dam", PAGE)
    invoke("feeds", "add", public_site.serve("/rss", rss(item("dam"))), "--full-text")
    assert public_site.requests == []
    assert "2 new" in invoke("feeds", "poll").output
    sources = {source["url"].removeprefix(public_site.url): source for source in export(home, "sources")}
    assert sources["/zh/a.html"]["tweet_topic"] == "成都公交司机罢工\n\n约两百条线路停运。"
    assert sources["/zh/a.html"]["published_at"] == "2024-03-05T01:00:00Z"
    assert WHOLE in sources["/dam"]["tweet_topic"] and "Home" not in sources["/dam"]["tweet_topic"]
    assert len(export(home, "bindings")) == 2
    assert "nothing new" in invoke("feeds", "poll").output
    assert sorted(public_site.paths()) == ["/dam", "/rss", "/rss", "/zh/atom", "/zh/atom"]


def test_requests_are_conditional_and_only_news_is_delivered(reader, site):
    stamp = "Tue, 05 Mar 2024 08:00:00 GMT"
    assert ids(poll(reader, site.serve("/rss", rss(item("a"), item("b")), etag='"é1"', last_modified=stamp))) == [
        "a",
        "b",
    ]
    assert poll(reader) == []
    asked = site.requests[-1].headers
    assert (asked["If-None-Match"], asked["If-Modified-Since"], asked["User-Agent"]) == ('"é1"', stamp, USER_AGENT)
    site.serve("/rss", rss(item("c"), item("a", "Corrected"), item("b").replace("In short", "3 comments")))
    assert ids(poll(reader)) == ["c", "a"]
    assert (status(reader).state, status(reader).delivered) == ("working", 4)
    assert poll(reader, site.serve("/same-site", rss(item("c")))) == []


def dated(name, hour, summary="In short."):
    updated = f'<updated xmlns="http://www.w3.org/2005/Atom">2024-03-05T{hour:02}:00:00Z</updated></item>'
    return item(name).replace("In short.", summary).replace("</item>", updated)


def remembered(home):
    return home.db.scalar(sa.select(sa.func.count()).select_from(T_Polled_Item))


def test_an_item_is_new_again_only_if_both_its_time_and_its_text_change(reader, site):
    versions = [(1, "2 dead"), (2, "2 dead"), (3, "2 dead"), (3, "5 dead"), (4, "5 dead"), (5, "2 dead"), (6, "2 dead")]
    polls = [poll(reader, site.serve("/rss", rss(dated("a", *version)))) for version in versions]
    assert [len(records) for records in polls] == [1, 0, 0, 0, 1, 1, 0]
    assert remembered(reader) == 2


def test_a_redated_item_is_delivered_if_its_page_has_changed(reader, public_site):
    def contents(hour, page):
        public_site.serve("/dam", page)
        return [
            one["content"] for one in poll(reader, public_site.serve("/rss", rss(dated("dam", hour))), full_text=True)
        ]

    assert "Friday" in only(contents(1, PAGE))
    assert contents(2, PAGE) == []
    assert "Sunday" in only(contents(3, PAGE.replace("Friday", "Sunday")))


def test_a_feed_that_redates_all_of_its_items_has_no_page_fetched_again(reader, public_site):
    names = [f"n{number}" for number in range(items.MANY_REDATED)]
    for name in names:
        public_site.serve(f"/{name}", PAGE)
    urls = (public_site.serve("/rss", rss(*(dated(name, hour) for name in names))) for hour in range(3))
    assert [ids(poll(reader, url, full_text=True)) for url in urls] == [names, [], []]
    assert (public_site.paths().count("/n0"), remembered(reader)) == (1, len(names))


def test_an_item_is_forgotten_only_long_after_its_feed_has_dropped_it(reader, site, monkeypatch):
    def poll_on(day, *urls):
        monkeypatch.setattr(items, "now", lambda: now() + timedelta(days=day))
        return ids(poll(reader, *urls)), remembered(reader)

    quiet, dropped = site.serve("/quiet", rss(item("q")), etag='"1"'), site.serve("/dropped", rss(item("d")))
    poll_on(0, site.serve("/rss", rss(item("a"), item("b"))), quiet, dropped)
    listing.remove_feeds(reader.db, reader.settings, [dropped])
    assert poll_on(1, site.serve("/rss", rss())) == ([], 4)
    assert poll_on(80, site.serve("/rss", rss(item("b")))) == ([], 4)
    assert poll_on(100) == ([], 2)
    assert poll_on(300, site.serve("/quiet", rss(item("r"), item("q")))) == (["r"], 3)


def test_items_that_share_a_link_and_have_no_id_stay_apart(reader, site):
    alerts = [f"<item><title>Warning {number}</title><link>/</link></item>" for number in range(3)]
    assert len(set(ids(poll(reader, site.serve("/rss", rss(*alerts, "<item/>")))))) == 3
    assert poll(reader) == []


def test_an_item_that_links_to_the_front_page_is_the_same_alone_and_among_others(reader, site):
    first, second = (f"<item><title>Warning {number}</title><link>/</link></item>" for number in range(2))
    assert only(poll(reader, site.serve("/rss", rss(first))))["title"] == "Warning 0"
    assert only(poll(reader, site.serve("/rss", rss(second, first))))["title"] == "Warning 1"


def test_items_that_share_an_id_are_known_by_their_links(reader, site):
    records = poll(reader, site.serve("/rss", rss(*(item("same", link=link) for link in ("/a", "/b")))))
    assert [(record["id"], record["link"][-2:]) for record in records] == [(None, "/a"), (None, "/b")]
    assert poll(reader) == []


def test_each_item_is_delivered_once_wherever_a_poll_is_killed(reader, site, monkeypatch):
    def killed(*_):
        raise SystemExit

    chance, delivered = random.Random(7), []
    steps = [(polling, "identify"), (delivery, "archive_as_new"), (delivery, "remember")]
    for newest in range(2, 14, 2):
        url = site.serve("/rss", rss(*(item(f"n{n}") for n in range(newest)[-5:])), etag=f'"{newest}"')
        for step in chance.sample(steps, 2):
            with monkeypatch.context() as patch, pytest.raises(SystemExit):
                patch.setattr(*step, killed)
                poll(reader, url)
        delivered += ids(poll(reader) + poll(reader))
    assert delivered == [f"n{n}" for n in range(12)]


def test_a_feed_that_is_cut_short_gives_its_whole_items_and_is_asked_for_again(reader, site):
    whole = rss(item("a"), item("b"))
    assert ids(poll(reader, site.serve("/rss", whole[:-60], etag='"1"'))) == ["a"]
    assert status(reader).problem == "The feed is cut short."
    assert ids(poll(reader, site.serve("/rss", whole, etag='"1"'))) == ["b"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"status": 410}, "status 410"),
        ({"body": bytes(range(256)) * 9}, "not RSS or Atom"),
        ({"body": "{}"}, "not RSS or Atom"),
        ({"body": "<html><link rel=alternate type='application/rss+xml' href='/f.xml'>"}, "gives its feed as /f.xml"),
        ({"status": 302, "location": "/rss"}, "redirects more than 5 times"),
        ({"status": 302, "location": "file:///feed.xml"}, "not one of http or https"),
        ({"body": lambda: repeat(b" " * 50_000)}, "larger than the limit of 1 MB"),
        ({"body": gzip.compress(b" " * 2**21)}, "larger than the limit of 1 MB"),
        ({"body": f'<!DOCTYPE rss [\n<!ENTITY a "{"a" * 5000}">]>\n{rss(item("a", "&a;" * 5000))}'}, "XML entities"),
        ({"body": b"\x1f\x8b broken"}, "gzip data is damaged"),
        ({"body": "<rss>", "content_length": "900"}, "the connection failed"),
    ],
)
def test_a_failure_is_named_and_costs_no_other_feed(reader, site, monkeypatch, answer, cause):
    monkeypatch.setattr(fetching, "MAX_BYTES", 2**20)
    assert ids(poll(reader, site.serve("/rss", **answer), site.serve("/good", rss(item("a"))))) == ["a"]
    bad, good = feed_statuses(reader.db, reader.settings)
    assert (bad.state, good.state) == ("failing", "working")
    assert cause in bad.problem and cause not in translate(bad.problem, "zh")


def test_a_feed_that_drips_is_given_up_after_the_others_are_delivered(reader, site, monkeypatch):
    def drip():
        while not site.stopped.wait(0.05):
            yield " "

    groups, deliver = [], delivery._deliver
    monkeypatch.setattr(delivery, "_deliver", lambda *given: groups.append(len(given[-1])) or deliver(*given))
    monkeypatch.setattr(fetching, "SECONDS", 2)
    monkeypatch.setattr(polling, "GATHER_SECONDS", 0.05)
    assert ids(poll(reader, site.serve("/drip", drip), site.serve("/good", rss(item("a"))))) == ["a"]
    assert groups == [1, 1]
    assert "did not answer in time" in feed_statuses(reader.db, reader.settings)[0].problem


def test_a_feed_that_is_slow_to_parse_is_given_up(reader, site):
    impatient = replace(reader, settings=reader.settings.model_copy(update={"parse_seconds": 0.1}))
    assert poll(impatient, site.serve("/rss", rss("<item/>" * 200_000))) == []
    assert "took more than 0.1 s" in status(reader).problem


def test_what_each_item_repeats_of_its_feed_counts_towards_the_limit(monkeypatch):
    monkeypatch.setattr(parsing, "MAX_CHARACTERS", 10_000)
    with pytest.raises(UserError, match="more than 10,000 characters"):
        parsing.feed_in(rss(f"<link>/{'a' * 1000}</link>", "<item/>" * 10).encode(), "", "")


def test_retry_after_is_honoured_also_by_the_command(reader, site):
    poll(reader, site.serve("/rss", status=429, retry_after="7200"))
    assert timedelta(minutes=119) < status(reader).due_at - now() <= timedelta(hours=2)
    assert "status 429" in invoke("feeds", "poll", expect=1).output
    assert len(site.requests) == 1


def test_a_failing_feed_is_asked_less_and_less_often(reader, site):
    poll(reader, site.url)
    feed = only(list_feeds(reader.db, reader.settings))
    feed.state.polled_at = midnight = now().replace(hour=0, minute=0, second=0, microsecond=0)
    waits = [replace(feed, state=replace(feed.state, failures=n)).due_at(reader.settings) for n in (0, 1, 2, 3, 5000)]
    assert [(due - midnight) / timedelta(hours=1) for due in waits] == [0.5, 0.5, 1, 2, 6]


@pytest.mark.parametrize(
    ("public", "addresses"),
    [
        (True, "8.8.8.8 172.32.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808"),
        (False, "127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1"),
        (False, "255.255.255.255 198.18.0.1 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 2001:db8::1"),
        (False, "::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1"),
    ],
)
def test_which_addresses_are_public(public, addresses):
    assert [address for address in addresses.split() if fetching.is_public(address) != public] == []


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
def test_a_page_on_this_machine_is_refused_and_its_item_is_kept(reader, site, host):
    link = site.serve("/dam", PAGE).replace("127.0.0.1", host)
    record = only(poll(reader, site.serve("/rss", rss(item("a", link=link))), full_text=True))
    assert (record["summary"], record["content"], site.paths()) == ("In short.", None, ["/rss"])
    assert f"{host} is not a public address" in status(reader).problem


def test_no_redirect_leads_to_a_private_address(reader, public_site):
    with mock_site("127.0.0.2") as private:
        public_site.serve("/a", status=302, location=private.serve("/dam", PAGE))
        moved = public_site.serve("/moved", status=301, location=private.serve("/rss", rss(item("b"))))
        assert ids(poll(reader, public_site.serve("/rss", rss(item("a"))), moved, full_text=True)) == ["a"]
        assert private.requests == []
    assert all("127.0.0.2 is not a public" in feed.problem for feed in feed_statuses(reader.db, reader.settings))


def test_a_name_is_looked_up_once_and_connected_to_by_address(reader, public_site, monkeypatch):
    names, look_up = [], fetching.socket.getaddrinfo
    monkeypatch.setattr("socket.getaddrinfo", lambda host, *rest: names.append(host) or look_up(host, *rest))
    link = public_site.serve("/dam", PAGE).replace("127.0.0.1", "localhost")
    assert (
        "Divers" in only(poll(reader, public_site.serve("/rss", rss(item("a", link=link))), full_text=True))["content"]
    )
    assert (names, public_site.requests[-1].headers["Host"]) == (["localhost"], f"localhost:{public_site.server_port}")


def test_https_needs_a_trusted_certificate_for_the_name(reader, public_site, monkeypatch, tmp_path):
    tls = self_signed(tmp_path)
    with mock_site(tls=tls) as secure:
        secure.serve("/dam", PAGE)
        by_number = secure.serve("/by-number", PAGE)
        url = secure.serve("/rss", rss(item("dam"), item("b", link=by_number))).replace("127.0.0.1", "localhost")
        assert poll(reader, url, full_text=True) == [] and "CERTIFICATE_VERIFY_FAILED" in status(reader).problem
        monkeypatch.setenv("SSL_CERT_FILE", str(tls.certificate))
        assert [bool(record["content"]) for record in poll(reader)] == [True, False]
        assert secure.paths() == ["/rss", "/dam"] and "mismatch" in status(reader).problem


def test_a_page_is_tried_again_and_no_summary_replaces_it(reader, public_site):
    url = public_site.serve("/rss", rss(item("dam"), item("gone")), etag='"1"')
    assert [record["content"] for record in poll(reader, url, full_text=True)] == [None, None]
    public_site.serve("/dam", PAGE)
    assert "Divers" in only(poll(reader))["content"]
    assert poll(reader) + poll(reader) == []
    assert (public_site.paths().count("/gone"), public_site.requests[-1].headers["If-None-Match"]) == (3, '"1"')
    public_site.serve("/dam", "<html><body>Sign in</body></html>")
    assert poll(reader, public_site.serve("/rss", rss(item("dam", "Corrected")))) == []
    assert status(reader).delivered == 2


def test_a_busy_site_is_asked_for_no_more_pages(reader, public_site):
    public_site.serve("/a", status=503, retry_after="600")
    assert ids(poll(reader, public_site.serve("/rss", rss(item("a"), item("b"))), full_text=True)) == ["a", "b"]
    poll(reader)
    assert public_site.paths() == ["/rss", "/a"]


def test_the_schedule_starts_a_run_only_when_a_feed_is_due(reader, site, monkeypatch, tmp_path):
    resources = {"mysql": reader.db, "settings": reader.settings}

    def starts():
        return isinstance(feed_schedule(dg.build_schedule_context(instance)), dg.RunRequest)

    assert build_definitions().resolve_schedule_def("feed_schedule").default_status.value == "RUNNING"
    with dg.DagsterInstance.local_temp(str(tmp_path)) as instance:
        assert not starts()
        add_feeds(reader.db, reader.settings, [site.serve("/rss", rss(item("a")))])
        with reader.db.lock(LOCK):
            assert not starts()
        assert starts()
        poll_feeds.execute_in_process(resources=resources | {"archive": reader.archive}, instance=instance)
        monkeypatch.setattr(listing, "now", lambda: status(reader).polled_at)
        assert status(reader).delivered == 1 and not starts()
        monkeypatch.setattr(listing, "now", lambda: now() + timedelta(minutes=30))
        assert len(due_feeds(reader.db, reader.settings)) == 1


def test_a_password_is_sent_and_never_shown(reader, site, caplog):
    caplog.set_level(logging.INFO, "httpx")
    url = site.serve("/9f3ahunter2c41d7/rss", rss(item("a").replace("<link>/a</link>", "")))
    url = url.replace("//", "//me:hunter2@")
    records = poll(reader, f"{url}?lang=en&api_key=hunter2", url.replace("/rss", "/gone"))
    assert site.requests[0].headers["Authorization"].startswith("Basic ")
    client = TestClient(create_app(reader), base_url="http://localhost")
    page = client.get("/feeds").text
    assert "Orra &lt;Times&gt;" in page and "status 404" in page and "?lang=en&amp;api_key=***" in page
    shown = [
        client.get("/api/feeds?format=csv").text,
        invoke("feeds", "list").output,
        invoke("feeds", "poll", expect=1).output,
    ]
    assert all("/gone" in text for text in shown) and "hunter2" not in str([page, shown, records, caplog.text])


def test_items_without_links_stay_the_same_when_the_feeds_secret_changes(reader, site):
    def feed(key, title):
        return site.serve(f"/{key}/rss", rss(item("a", title).replace("<link>/a</link>", "")))

    first = only(poll(reader, old := feed("9f3a77c0b2c41d7e", "Gate jams")))
    listing.remove_feeds(reader.db, reader.settings, [old])
    assert poll(reader, feed("51be06d4a9f8c327", "Gate jams")) == []
    update = only(poll(reader, feed("51be06d4a9f8c327", "Gate freed")))
    assert (update["feed"], update["id"]) == (first["feed"], "a")


def test_an_item_that_was_known_by_its_feeds_secret_keeps_its_id(reader, site, monkeypatch):
    def feed(title):
        return site.serve("/9f3a77c0b2c41d7e/rss", rss(item("a", title).replace("<link>/a</link>", "")))

    with monkeypatch.context() as formerly:
        formerly.setattr(items, "starred", lambda text, shown: text)
        poll(reader, url := feed("Gate jams"))
    assert poll(reader) == []
    assert only(poll(reader, feed("Gate freed")))["feed"] == f"{site.url}/9f3a***/rss#{items.stamp(url)}"


def test_the_items_of_an_older_home_stay_known(reader, make_home, site):
    url = site.serve("/rss", rss(item("a")), etag='"1"')
    poll(reader, url)
    old = make_home("old")
    with old.db.bare_engine.begin() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(migrations.FOLDER))
        command.upgrade(settings, "0009")
        row = only(reader.db.all(sa.select(*T_Polled_Item.c["item", "version", "has_page", "page_tries"])))
        connection.exec_driver_sql("INSERT INTO T_Feed_Item VALUES (?, ?, ?, ?)", tuple(row))
    assert ids(poll(old, site.serve("/rss", rss(item("b"), item("a"))))) == ["b"]
