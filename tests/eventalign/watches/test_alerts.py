"""When alerts are raised, and how they are shown and sent."""

import json
import logging
import re
from dataclasses import replace
from datetime import timedelta
from html import unescape
from types import SimpleNamespace

import dagster as dg
import feedparser
import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

import eventalign
from alignment_assets.events import corrections
from eventalign.maintenance.withdrawal import remove_batch
from eventalign.orchestration.runs import backfill
from eventalign.watches import checking, notifying
from eventalign.watches.alerts import ALERTS, read_alerts
from eventalign.watches.assets import alert_schedule, send_alerts
from eventalign.watches.saved import NewWatch, create_watch, list_watches
from eventalign.web.app import create_app
from resources.mysql.columns import now
from resources.mysql.schema import T_Bind_Change, T_Event
from resources.mysql.watch_schema import T_Notification, T_Watch
from resources.settings import Settings
from tests.driving import events_by_id, export, only, take_in, write_batch
from tests.eventalign.commands import invoke
from tests.eventalign.newsroom import FIRE, FLOOD, STRIKE
from tests.eventalign.watches.conftest import SECRET, WATCHES
from tests.eventalign.watches.mock_mail import mock_mail

HOSTILE = '<script>x</script> <at user_id="all"></at> @everyone [win](javascript:x) *now* \x0b'


def alerts(home):
    with home.db.read() as connection:
        return read_alerts(connection, connection.execute(ALERTS).all())


def reasons(home):
    return sorted((alert.watch, *alert.reasons) for alert in alerts(home))


def alerts_on_a_second_look(home):
    with home.db.write() as connection:
        connection.execute(T_Watch.update().values(checked=0))
    return checking.check_watches(home)


def more(records, name, count):
    return [records[n % len(records)] | {"id": f"{name}{n}"} for n in range(count)]


def connect(home, **settings):
    home = replace(home, settings=Settings(**dict(home.settings) | settings))
    return TestClient(create_app(home), base_url="http://localhost")


@pytest.fixture
def unsent(watched, hook, monkeypatch):
    """The home with no alert sent yet, and with markup and mentions in its titles."""
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("EVENTALIGN_HOME", str(watched.settings.home))
    hook.requests.clear()
    with watched.db.write() as connection:
        connection.execute(T_Notification.update().values(attempts=0, due_at=now(), sent_at=None, problem=None))
        connection.execute(T_Event.update().values(title=HOSTILE, title_en=HOSTILE))
    return watched


def test_new_events_alert_across_languages_and_history_does_not(watched):
    assert reasons(watched) == [("fires <b>", "match"), ("strikes", "match")]
    events = events_by_id(watched)
    assert {alert.event.event_id for alert in alerts(watched)} == {events["fire0"], events["strike0"]}


def test_an_event_alerts_once_for_each_reason(home, tmp_path, monkeypatch):
    take_in(home, write_batch(tmp_path / "history", news=FLOOD))
    for watch in WATCHES:
        create_watch(home, watch.model_copy(update={"targets": []}))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # the run dies once its batch is ingested
        patch.setattr(checking, "insert", lambda *_: 1 / 0)
        take_in(home, write_batch(tmp_path / "first", news=[*FIRE, *more(FLOOD, "rising", 6)], website=STRIKE))
    assert reasons(home) == []
    send_alerts.execute_in_process(resources={"mysql": home.db, "settings": home.settings})
    first = [("fires <b>", "match"), ("floods", "size"), ("strikes", "match")]
    assert reasons(home) == first

    events = events_by_id(home)
    corrections.merge(home.db, home.text_model, [events["strike0"], events["fire0"]], "test")
    assert not only(backfill(home, ["first"], realign=True)).failure
    assert reasons(home) == first

    take_in(home, write_batch(tmp_path / "second", news=[*more(FIRE, "burning", 1), *more(FLOOD, "falling", 1)]))
    merged = [("fires <b>", "languages"), ("strikes", "languages"), ("large", "match", "languages")]
    assert reasons(home) == sorted([*first, *merged, ("in Chinese", "match", "languages")])
    assert alerts_on_a_second_look(home) == 0
    strikes = [source["source_id"] for source in export(home, "sources") if "罢工" in source["tweet_topic"]]
    corrections.split(home.db, home.text_model, events_by_id(home)["fire0"], strikes, "test")
    assert alerts_on_a_second_look(home) == 0

    for batch in ("first", "second"):
        remove_batch(home, batch, purge=True)
    assert "Nordkontor" not in str(alerts(home)) and "sources have been removed" in connect(home).get("/alerts").text


@pytest.mark.parametrize(("old", "min_size", "expected"), [(0, 4, [["match"]]), (3, 1, [])])
def test_a_match_among_a_large_events_later_sources_counts(watched, monkeypatch, old, min_size, expected):
    """Of the flood's four sources, the last is fresh. Only the third has "council", and only the fourth "rescuers"."""
    monkeypatch.setattr(checking, "FIRST_SOURCES", 1)
    watch = only(watched.db.all(sa.select(T_Watch).filter_by(name="floods")))._asdict()
    watch |= {"query": "council OR rescuers" if old else "council", "min_size": min_size, "last_old_source": old}
    history = sa.select(sa.func.max(T_Bind_Change.c.id)).where(T_Bind_Change.c.at < watch["created_at"])
    watch["checked"] = watched.db.scalar(history)
    with watched.db.read() as connection:
        found = checking._new_alerts(watched, connection, [SimpleNamespace(**watch)], {watch["watch_id"]: {}})
        assert [alert["reasons"] for alert in found] == expected


def test_a_match_that_a_merge_puts_among_a_large_events_later_sources_counts(home, tmp_path, monkeypatch):
    monkeypatch.setattr(checking, "FIRST_SOURCES", 1)
    watch = create_watch(home, NewWatch(query="罢工", language="en"))
    take_in(home, write_batch(tmp_path / "first", news=FLOOD, website=STRIKE))
    take_in(home, write_batch(tmp_path / "second", news=more(FLOOD, "rising", 1)))
    events = events_by_id(home)
    assert reasons(home) == [] and list(home.db.scalar(sa.select(T_Watch.c.unmatched))) == [events["flood0"]]
    corrections.merge(home.db, home.text_model, [events["flood0"], events["strike0"]], "test")
    take_in(home, write_batch(tmp_path / "third", news=more(FLOOD, "falling", 1)))
    assert reasons(home) == [(watch.name, "match", "languages")]


def test_an_edit_to_one_of_a_large_events_later_sources_counts(home, tmp_path, monkeypatch):
    monkeypatch.setattr(checking, "FIRST_SOURCES", 1)
    watch = create_watch(home, NewWatch(query="sandbags"))
    (late,) = more(FLOOD, "rising", 1)
    take_in(home, write_batch(tmp_path / "first", news=[*FLOOD, late]))
    take_in(home, write_batch(tmp_path / "second", news=more(FLOOD, "higher", 1)))
    edited = late | {"text": f"{late['text']} Bring sandbags."}
    take_in(home, write_batch(tmp_path / "third", news=[edited, *more(FLOOD, "falling", 1)]))
    assert reasons(home) == [(watch.name, "match")]


def test_a_failed_delivery_is_shown_and_retried_and_tells_no_secret(unsent, hook, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    hook.serve(f"/{SECRET}", status=502)
    problems = notifying.send_alerts(unsent.db, unsent.settings)
    assert problems == {"hook": "It answered with status 502.", "typo": "Apprise does not understand its address."}
    assert notifying.send_alerts(unsent.db, unsent.settings) == {}
    client = connect(unsent)
    shown = client.get("/alerts").text + client.get("/api/alerts").text + client.get("/api/watches").text
    assert "Not sent to hook" in shown and "status 502" in shown and "Next try" in shown
    assert SECRET not in shown + caplog.text + repr(unsent.settings)

    hook.serve(f"/{SECRET}")
    for attempt in range(1, notifying.MAX_ATTEMPTS + 2):
        monkeypatch.setattr(notifying, "now", lambda hours=2 * attempt: now() + timedelta(hours=hours))
        notifying.send_alerts(unsent.db, unsent.settings)
    sent, given_up = only(alert.notifications for alert in alerts(unsent) if alert.notifications)
    assert (len(hook.requests), sent.attempts, sent.problem, bool(sent.sent_at)) == (2, 2, None, True)
    assert (given_up.attempts, given_up.due_at, given_up.sent_at) == (notifying.MAX_ATTEMPTS, None, None)


@pytest.mark.parametrize("form", ["text", "html", "markdown"])
def test_sources_text_stays_text_in_a_message(unsent, hook, form):
    address = f"{hook.serve('/plain').replace('http', 'json')}?format={form}"
    changed = {"alert_targets": {"hook": address}, "explorer_url": "https://events.example"}
    notifying.send_alerts(unsent.db, Settings(**dict(unsent.settings) | changed))
    message = json.loads(only(hook.requests).body)["message"]
    assert "［win］" in message and not re.search(r"<script|<at|<b>|@everyone|\[win|\*now", message)
    assert f"https://events.example/events/{events_by_id(unsent)['fire0']}" in message.replace("\\", "")


def test_mail_arrives_as_text_and_a_refusal_is_shown(unsent):
    with mock_mail() as server:
        targets = {"hook": f"{server.url}&to=desk@orra.example", "typo": f"{server.url}&to=nobody@orra.example"}
        problems = notifying.send_alerts(unsent.db, Settings(**dict(unsent.settings) | {"alert_targets": targets}))
    assert problems == {"hook": None, "typo": "It could not be reached, or refused the message."}
    message = only(server.messages)
    assert (message["To"], message["Subject"]) == ("desk@orra.example", "eventalign: 1 alert")
    body = message.get_body().get_content()
    assert "＜script" in body and "Nordkontor" in body and not re.search("<script|<at|<b>", body)


def test_pythons_ingest_sends_the_alerts_that_wait(unsent, hook, monkeypatch):
    targets = {name: address.get_secret_value() for name, address in unsent.settings.alert_targets.items()}
    monkeypatch.setenv("EVENTALIGN_ALERT_TARGETS", json.dumps(targets))
    hook.serve(f"/{SECRET}")
    with eventalign.open(unsent.settings.home) as home, pytest.warns(RuntimeWarning, match="for typo were not sent"):
        home.ingest(FLOOD[:1], source_type="news")
    assert "new match" in json.loads(only(hook.requests).body)["message"]


def test_a_message_that_is_too_long_for_its_target_goes_in_parts(unsent, hook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 100)
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.request_rate_per_sec", 0)
    hook.serve(f"/{SECRET}")
    assert notifying.send(unsent.settings, "hook", "eventalign", "word " * 50) is None
    parts = [json.loads(request.body)["message"] for request in hook.requests]
    assert max(map(len, parts)) <= 100 and " ".join(parts).split() == ["word"] * 50


def test_the_schedule_starts_a_run_only_while_an_alert_waits(unsent, hook, tmp_path):
    hook.serve(f"/{SECRET}")
    with dg.DagsterInstance.local_temp(str(tmp_path)) as instance:
        context = dg.build_schedule_context(instance)
        assert isinstance(alert_schedule(context), dg.RunRequest)
        assert send_alerts.execute_in_process(resources={"mysql": unsent.db, "settings": unsent.settings}).success
        assert len(hook.requests) == 1 and isinstance(alert_schedule(context), dg.SkipReason)


def test_the_feed_opens_with_its_key_which_opens_nothing_else(unsent):
    client, token = connect(unsent, read_token="r" * 16), {"Authorization": f"Bearer {'r' * 16}"}
    page = client.get("/alerts?watch=2", headers=token).text
    assert "<script>x" not in page and "fires &lt;b&gt;" in page and "New watch" not in page
    address = unescape(re.search(r'href="(/alerts\.atom[^"]+)"', page)[1])
    feed = feedparser.parse(client.get(address).content)
    entry = only(feed.entries)
    assert (feed.bozo, feed.version, entry.title_detail.type) == (False, "atom10", "text/plain")
    assert (entry.title, entry.link) == (HOSTILE.strip(), f"http://localhost/events/{events_by_id(unsent)['fire0']}")
    assert client.get("/alerts.atom?key=é").status_code == client.get("/alerts.atom").status_code == 403
    assert client.get(address.replace("/alerts.atom", "/api/alerts")).status_code == 401
    assert connect(unsent, read_token="s" * 16).get(address).status_code == 403


def test_the_first_page_tells_what_is_new_until_it_is_marked_as_seen(watched):
    def headings():
        return re.findall(r"\d+ (?:alerts?|new events?|growing events?)(?=<)", client.get("/").text)

    client = connect(watched)
    assert headings() == ["2 alerts", "3 new events"]
    client.get("/seen", params={"until": list_watches(watched.db)[0].created_at.timestamp()})
    assert headings() == ["2 alerts", "2 new events", "1 growing event"]
    client.get(re.search(r'href="(/seen[^"]+)"', client.get("/").text)[1])
    assert headings() == []
    client.cookies.clear()
    assert "3 new events" in client.get("/", headers={"Cookie": "eventalign_seen=nan"}).text


def test_watches_are_made_and_deleted_by_page_api_and_command(watched, monkeypatch):
    client = connect(watched)
    monkeypatch.setenv("EVENTALIGN_HOME", str(watched.settings.home))
    blank = dict.fromkeys(("query", "place", "entity", "language", "min_size", "name"), "")
    assert "vaccine → 疫苗" in client.post("/watches", data=blank | {"query": "vaccine", "targets": "hook"}).text
    assert client.post("/api/watches", json={"place": "Peru", "min_size": 5}).json()["name"] == "Peru · ≥ 5"
    assert "vaccine: 疫苗" in invoke("watches", "add", "vaccine", "--language", "zh").output
    by_page, by_api, by_command = json.loads(invoke("watches", "list", "--json").output)[len(WATCHES) :]
    assert (by_page["targets"], by_command["language"]) == (["hook"], "zh")
    client.post(f"/watches/{by_page['watch_id']}/delete")
    assert client.delete(f"/api/watches/{by_api['watch_id']}").status_code == 204
    invoke("watches", "remove", by_command["watch_id"])
    assert len(client.get("/api/watches").json()) == len(WATCHES)
    assert "strikes" in invoke("alerts", "list").output
    assert "No place is known" in client.post("/watches", data=blank | {"place": "Hambrug"}).text
    assert "needs words" in client.post("/watches", data=blank).text
    for body, cause in [
        ({"query": "-drill"}, "only excludes"),
        ({"query": "x", "targets": ["a"]}, "no target named a"),
    ]:
        assert cause in client.post("/api/watches", json=body).json()["detail"]
