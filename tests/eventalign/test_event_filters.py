"""Each way of filtering, counting and ordering events, on each database, against the same done by hand."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from alembic import command, config

from alignment_assets.briefs.storage.filling import HEADING_VERSION
from alignment_assets.events import corrections
from alignment_assets.events.records import Binding, BindingChange
from alignment_assets.events.writing import write_bindings
from eventalign import caching, event_filters
from eventalign.event_filters import EventFilters, ordered
from eventalign.search.indexing import waiting
from eventalign.watches import news
from eventalign.web.queries.overviews import overview
from resources.home import open_home
from resources.mysql import migrations
from resources.mysql.columns import Time
from resources.mysql.database import insert
from resources.mysql.schema import T_Bind_Change, T_Delivery, T_Derived, T_Event, T_Event_Bind, T_Revision, T_Source
from resources.mysql.search_schema import T_Split
from resources.settings import Settings
from tests.driving import export, take_in, write_batch
from tests.eventalign.newsroom import FIRE
from tests.servers import new_database

START = datetime(2024, 3, 1, tzinfo=UTC)
BLANKS = {sa.String: "", sa.Integer: 0, sa.Boolean: False, sa.JSON: [], Time: START}
COPIES = sa.select(*T_Event_Bind.c["source_id", "published_at", "source_type", "language", "joined_at"])


def store(connection, table, rows):
    """Insert the table's columns of these rows. The others that need a value get a blank one."""
    needed = (column for column in table.c if not column.nullable and not column.primary_key)
    blanks = {column.name: BLANKS[kind] for column in needed for kind in BLANKS if isinstance(column.type, kind)}
    insert(connection, table, (blanks | {name: row[name] for name in row if name in table.c} for row in rows))


def invent_sources(rng):
    return [
        SimpleNamespace(
            source_id=f"s{n}",
            event_id=rng.choice([None, *(f"e{min(rng.randrange(30), rng.randrange(30))}" for _ in range(9))]),
            published_at=rng.choice([None, *(START + timedelta(rng.randrange(30)) for _ in range(5))]),
            source_type=rng.choice(["news", "news", "twitter", "wiki"]),
            language=rng.choice(["en", "en", "zh", "fr"]),
            revision=1 + n // 40,
            batch=f"b{1 + n // 40}",
        )
        for n in range(120)
    ]


def events_of(sources):
    for event_id in sorted({source.event_id for source in sources} - {None}):
        members = [source for source in sources if source.event_id == event_id]
        times = [source.published_at for source in members if source.published_at]
        span = {"start": min(times, default=None), "end": max(times, default=None)}
        yield SimpleNamespace(event_id=event_id, size=len(members), members=members, **span)


SOURCES = invent_sources(random.Random(0))
EVENTS = list(events_of(SOURCES))


@pytest.fixture(scope="module", params=["sqlite", "mysql", "postgresql"])
def filled(request, tmp_path_factory):
    """Three batches. Each is bound in its own write, which also rewrites the bindings before it, as alignment may."""
    url = {} if request.param == "sqlite" else {"database_url": new_database(request.getfixturevalue(request.param))}
    with open_home(Settings(home=tmp_path_factory.mktemp("filled"), **url)) as home:
        with home.db.write() as connection:
            store(connection, T_Revision, ({"revision": n, "batch": f"b{n}"} for n in (1, 2, 3)))
            for table in (T_Source, T_Derived, T_Delivery):
                store(connection, table, map(vars, SOURCES))
            store(connection, T_Event, (vars(event) | {"heading_version": HEADING_VERSION} for event in EVENTS))
            for revision in (1, 2, 3):
                bindings = [Binding(s.source_id, "", "", s.event_id) for s in SOURCES if s.revision <= revision]
                write_bindings(
                    connection, bindings, [BindingChange(b[0], None, b.event_id, None, "") for b in bindings[-40:]]
                )
        yield home


def random_filters(rng):
    since = START + timedelta(rng.randrange(30))
    choices = {
        "since": since,
        "until": since + timedelta(rng.randrange(1, 15)),
        "source_type": rng.choice(["news", "wiki", "weibo"]),
        "language": rng.choice(["en", "zh", "fr"]),
        "min_size": rng.randrange(2, 6),
        "batch": rng.choice(["b1", "b3"]),
    }
    return EventFilters(order=rng.choice(["size", "recent"]), **dict(rng.sample([*choices.items()], rng.randrange(4))))


def by_hand(filters):
    """The ids of the events that pass, in order, and the number of their sources that are wanted."""
    since, until = filters.since, filters.until
    kinds = filters.model_dump(include={"source_type", "language"}, exclude_none=True)
    had = kinds | filters.model_dump(include={"batch"}, exclude_none=True)

    def overlaps(start, end):
        return (not since or (end and end >= since)) and (not until or (start and start < until))

    def in_period(event):
        return [source for source in event.members if overlaps(source.published_at, source.published_at)]

    events = [event for event in EVENTS if event.size >= filters.min_size and overlaps(event.start, event.end)]
    events = [e for e in events if all(any(item in vars(s).items() for s in e.members) for item in had.items())]
    if filters.order == "size":
        events.sort(key=lambda event: (-len(in_period(event)), -event.size))
    else:
        events.sort(key=lambda event: -event.end.timestamp() if event.end else 0)
    wanted = sum(kinds.items() <= vars(source).items() for event in events for source in in_period(event))
    return [event.event_id for event in events], wanted


@pytest.mark.parametrize("limit", [0, 1000])  # which chooses between the queries for few and for many
def test_lists_and_totals_are_those_found_by_hand(filled, limit, monkeypatch):
    for name in ("RARE", "MANY", "LARGEST"):
        monkeypatch.setattr(event_filters, name, limit)
    caching._kept.clear()
    rng = random.Random(limit)
    for filters in (random_filters(rng) for _ in range(25)):
        event_ids, sources = by_hand(filters)
        assert [row.event_id for row in filled.db.all(ordered(filled, filters, 5).limit(5))] == event_ids[:5], filters
        assert overview(filled, filters)[:2] == (len(event_ids), sources), filters


@pytest.mark.parametrize("filled", ["postgresql"], indirect=True)
def test_postgresql_has_an_index_in_the_order_of_the_latest_events(filled):
    query = ordered(filled, EventFilters(), 5).limit(5)
    with filled.db.read() as connection:
        connection.exec_driver_sql("SET LOCAL enable_sort = off")  # or it would sort so few rows anyway
        statement = query.compile(connection, compile_kwargs={"literal_binds": True})
        plan = connection.exec_driver_sql(f"EXPLAIN {statement}").scalars().all()
    assert any('Presorted Key: "end"' in line for line in plan), plan


@pytest.mark.parametrize("few", [0, 1000])
def test_what_is_new_counts_the_sources_that_joined_since(filled, few, monkeypatch):
    monkeypatch.setattr(news, "FEW_CHANGES", few)
    monkeypatch.setattr(news, "digests", lambda _, event_ids: {event_id: event_id for event_id in event_ids})
    caching._kept.clear()
    times = filled.db.all(sa.select(T_Bind_Change.c.at).distinct().order_by(T_Bind_Change.c.at))
    for seen, (since,) in enumerate([(START,), *times]):
        gains = Counter(source.event_id for source in SOURCES if source.revision > seen)
        gained = sorted((event for event in EVENTS if gains[event.event_id]), key=lambda e: -gains[e.event_id])
        found = news.news_since(filled.db, since)
        for section, is_new in ((found.new, True), (found.growing, False)):
            expected = [(e.event_id, gains[e.event_id]) for e in gained if (gains[e.event_id] == e.size) == is_new]
            assert (section.total, section.first) == (len(expected), expected[:3])


@pytest.mark.parametrize("done", [0, 50, 100, 120])
def test_the_sources_that_wait_for_indexing_are_counted_by_batch(filled, done):
    with filled.db.write() as connection:
        connection.execute(T_Split.delete())
        store(connection, T_Split, (vars(source) | {"embedded": 1} for source in SOURCES[:done]))
        store(connection, T_Split, map(vars, SOURCES[done : done + 5]))  # cut into passages, but not embedded
    assert waiting(filled.db) == Counter(source.batch for source in SOURCES[done:])


def test_an_upgrade_gives_bindings_the_copies_that_alignment_writes(filled):
    written = sorted(filled.db.all(COPIES))
    with filled.db.write() as connection:  # as an upgrade that was interrupted may leave them
        connection.execute(T_Event_Bind.update().values(dict.fromkeys(COPIES.selected_columns.keys()[1:])))
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(migrations.FOLDER))
        command.stamp(settings, "0013")
        command.upgrade(settings, "0014")
        command.stamp(settings, "head")
    assert sorted(filled.db.all(COPIES)) == written


def test_filters_follow_an_edit_of_a_pinned_source(home, tmp_path):
    first = FIRE[0] | {"id": "1770000000000000001"}  # a short id with another text would count as another source
    take_in(home, write_batch(tmp_path / "first", news=[first, *FIRE[1:]]))
    (bound,) = (row for row in export(home, "bindings") if row["original_id"] == first["id"])
    corrections.split(home.db, home.text_model, bound["event_id"], [bound["source_id"]], "someone")
    edited = first | {"text": "汉堡一座仓库发生火灾，两名消防员受伤。", "created_at": "2024-03-21T08:00:00Z"}
    take_in(home, write_batch(tmp_path / "second", news=[edited]))
    assert overview(home, EventFilters(language="zh"))[:2] == (1, 1)
    assert overview(home, EventFilters(language="en")).sources == len(FIRE) - 1
    times = sa.select(T_Event_Bind.c.published_at, T_Source.c.published_at)
    assert all(
        copy == time for copy, time in home.db.all(times.where(T_Event_Bind.c.source_id == T_Source.c.source_id))
    )
