"""One paper across lists, its submissions, and finding it."""

import random
import shutil

import pytest

from eventalign.maintenance.audit import paper_checks
from eventalign.maintenance.withdrawal import remove_batch
from eventalign.papers import catalogue
from eventalign.papers.coverage import by_venue
from eventalign.papers.queries import show_paper
from eventalign.papers.submissions import outcome_of
from resources.errors import UserError
from resources.home import open_home
from resources.mysql import paper_schema as schema
from resources.settings import load_settings
from tests.eventalign.papers.lists import damage, deliver, ids, listing, papers, preprint

LIST = "venues-a/list.json"


def fates(home):
    return [(s.track, s.outcome, len(s.history)) for paper in papers(home) for s in paper.submissions]


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (listing("Tidal", 2023, title="TIDES of \\emph{Harbour}-1.", authors="Okafor, T.; Lindqvist, Ada K."), True),
        (listing("Tidal", 2023, title="Renamed", url="https://arxiv.org/pdf/2301.00001v2"), True),
        (listing("Tidal", 2023, title="Renamed", doi="https://doi.org/10.1234/ABC"), True),
        (listing("Tidal", 2023, title="Renamed", doi="10.48550/arXiv.2301.00001"), True),
        (listing("Tidal", 2023, doi="10.9999/conference-version"), True),
        (listing("Tidal", 2023, authors=["Anna Lindqvist", "Tim Okafor"]), False),
        (listing("Tidal", 2023, authors=["Ada Lindqvist", "Noor Haddad"]), False),
        (listing("Tidal", 2023, authors=["Anonymous"]), False),
        (listing("Tidal", 2023, title="Tides of harbour 11"), False),
        (preprint(2, title="Tides of harbour 1", doi="10.1234/abc"), False),
    ],
)
def test_what_is_one_paper(home, other, same):
    deliver(home, "one", {LIST: [other, preprint(1, doi="10.1234/abc")]})
    assert len(ids(home)) == (1 if same else 2)


def test_namesakes_stay_apart(home):
    editorials = [listing("Tidal", year, title="Editorial", doi=f"10.1234/{year}") for year in (2023, 2024)]
    numbered = [listing("Lunar", 2024, id=1, title=name, authors=f"{name} Wang") for name in ("Wei", "Wen")]
    deliver(home, "one", {LIST: editorials + numbered})
    assert len(ids(home)) == 4


@pytest.mark.parametrize("seed", range(5))
def test_order_and_removed_batches_leave_no_trace(make_home, monkeypatch, seed):
    monkeypatch.setattr(catalogue, "CHUNK", 3)
    rng = random.Random(seed)

    def record(number):
        shared = {"title": f"T{rng.randrange(6)}", "doi": rng.choice([None, None, f"10.1234/{rng.randrange(4)}"])}
        shared |= {"authors": rng.sample(["Ada Berg", "A. Berg", "Tom Oka", "Li Na"], 2), "url": str(number)}
        return preprint(rng.randrange(5), **shared) if number % 2 else listing(rng.choice("XY"), 2024, **shared)

    records, whole, piecemeal = list(map(record, range(24))), make_home("whole"), make_home("piecemeal")
    deliver(whole, "all", {LIST: records[:16]})
    for start in rng.sample(range(0, 24, 8), 3):
        deliver(piecemeal, f"from {start}", {LIST: rng.sample(records[start : start + 8], 8)})
    remove_batch(piecemeal, "from 16")
    catalogue.update_catalogue(piecemeal.db)
    one, other = ({p.paper_id: {r.url for r in p.records} for p in papers(h)} for h in (whole, piecemeal))
    assert one == other
    assert not damage(piecemeal)


def test_the_latest_version_gives_the_title(home):
    for batch, title in enumerate(("Tides", "Moons", "Tides")):
        deliver(
            home,
            str(batch),
            {LIST: [preprint(1, title=title), preprint(2, title=title, updated=f"202{5 - batch}-01-01")]},
        )
        assert [paper.title for paper in papers(home)] == [title, "Tides"]


def test_a_very_common_title_joins_nothing(home, monkeypatch):
    monkeypatch.setattr(catalogue, "CHUNK", 50)
    deliver(home, "one", {LIST: [listing(f"Venue {number}", 2024, title="Preface") for number in range(301)]})
    assert len(ids(home)) == 301


def test_provenance_and_unknowns(home):
    deliver(home, "one", {LIST: [listing("Tidal", None, categories="Oceans; Gauges")]})
    (paper,) = papers(home)
    assert (paper.abstract, paper.year, fates(home)) == (None, None, [(None, "unknown", 1)])
    deliver(home, "two", {"arxiv-a/a.json": [preprint(1, doi="10.1234/abc")]})
    paper = show_paper(home, "doi:10.1234/ABC")
    assert (paper.paper_id, paper.abstract) == ("2301.00001", "We measure tides.")
    assert [(record.batch, record.line, record.categories) for record in paper.records] == [
        ("one", 1, ["Oceans", "Gauges"]),
        ("two", 1, ["cs.CL", "math.CO"]),
    ]
    with pytest.raises(UserError, match="no paper"):
        show_paper(home, "2301.00002")


@pytest.mark.parametrize(
    ("outcome", "decisions"),
    [
        ("accepted", ["Accept (Oral)", "poster", "Accepted for publication", "录用"]),
        ("rejected", ["Desk Reject", "Not accepted", "不予录用", "拒稿"]),
        ("withdrawn", ["Withdrawn", "撤稿"]),
        ("unknown", [None, "Pending", "Major revision", "Invite to workshop", "Doctoral track"]),
    ],
)
def test_outcomes(outcome, decisions):
    assert set(map(outcome_of, decisions)) == {outcome}


MAIN = listing("Tidal", 2024, "Reject", track="Main")


@pytest.mark.parametrize(
    ("file", "later", "expected"),
    [
        ("other", [MAIN | {"decision": "Accept"}], [("Main", "conflict", 2)]),
        ("other", [MAIN | {"decision": None, "track": None, "venue": "TIDAL 2024"}], [("Main", "rejected", 2)]),
        ("fixed", [MAIN | {"track": "Data"}], [("Data", "rejected", 2)]),
        ("list", [MAIN | {"track": "Data", "decision": "Accept"}], [("Data", "conflict", 2)]),
        ("side", [MAIN | {"track": "Side", "decision": "Accept"}], [("Main", "rejected", 1), ("Side", "accepted", 1)]),
        ("list", [MAIN | {"track": "Side"}, MAIN], [("Main", "rejected", 2), ("Side", "rejected", 1)]),
        ("other", [MAIN | {"year": 2025, "decision": "Accept"}], [("Main", "rejected", 1), ("Main", "accepted", 1)]),
    ],
)
def test_a_later_list(home, file, later, expected):
    deliver(home, "one", {LIST: [MAIN]})
    deliver(home, "two", {f"venues-a/{file}.json": later})
    assert fates(home) == expected


def test_a_correction_can_be_corrected_back(home):
    for track in ("Main", "Data", "Main"):
        deliver(home, "one", {LIST: [MAIN | {"track": track}]})
    (submission,) = papers(home, track="main")[0].submissions
    assert [listed["track"] for listed in submission.history] == ["Main", "Data", "Main"]


def test_queries_and_coverage(any_home):
    home = any_home
    records = [
        *(preprint(1), listing("Tidal", 2023, "Reject"), listing("Lunar", 2024, "Oral", track="Main")),
        preprint(2, title="Café gauges", abstract="Harbours differ.", categories="hep-th"),
        listing("tidal", 2023, "Reject", title="Café gauges"),
        listing("Lunar", 2022, "Accept", title="Café gauges"),
        listing("Lunar", 2024, "Accept", track="main", title="潮汐與港口的測量", authors="张伟、李娜", doi="10.1234/c"),
        listing("Lunar", 2024, "Reject", track="Main", title="潮汐與港口的測量", authors="张伟、李娜"),
    ]
    deliver(home, "one", {LIST: records})
    one, two, three = "2301.00001", "2301.00002", "10.1234/c"
    assert ids(home, rejected_at="TIDAL", accepted_at="lunar") == [one]
    assert ids(home, rejected_at="any") == ids(home, "harbour") == ids(home, "okafor", year=2023)[::-1] == [one, two]
    assert ids(home, outcome="conflict") == ids(home, "港口 测量") == [three]
    assert ids(home, venue="Lunar 2022") == ids(home, "ＣＡＦＥ gauge") == ids(home, category="hep-th") == [two]
    assert ids(home, "harbour", venue="Lunar", year=2024) == ids(home, category="CS") == [one]
    assert ids(home, "harbour moon") == ids(home, '"*') == ids(home, "harbour", venue="%") == []
    with home.db.read() as connection:
        rows = [(row.pop("venue").lower(), *row.values()) for row in by_venue(connection)]
    assert rows == [
        ("lunar", 2022, None, 1, 1, 0, 0, 0, 0, 0),
        ("lunar", 2024, "Main", 2, 1, 0, 0, 0, 1, 1),
        ("tidal", 2023, None, 2, 0, 2, 0, 0, 0, 0),
    ]


def test_the_index_follows_sql(home):
    deliver(home, "one", {LIST: [preprint(number) for number in range(300)]})
    assert len(ids(home, "tides")) == 300
    deliver(home, "two", {LIST: [preprint(300, title="Moons")]})
    assert ids(home, "moons") == ["2301.00300"]
    remove_batch(home, "one")
    deliver(home, "three", {LIST: [preprint(301, title="Moons")]})
    assert sorted(ids(home, "tides")) == ["2301.00300", "2301.00301"]
    shutil.rmtree(home.settings.home / "keywords")
    assert len(ids(home, "moons")) == 2
    next((home.settings.home / "keywords").glob("papers-*/meta.json")).write_text("{")
    with pytest.raises(UserError, match=r"Delete .*papers-"):
        ids(home, "moons")


@pytest.fixture(scope="module")
def catalogued(tmp_path_factory):
    with open_home(load_settings(tmp_path_factory.mktemp("papers") / "home")) as home:
        deliver(home, "one", {LIST: [preprint(1), MAIN]})
        yield home


@pytest.mark.parametrize(
    "harm",
    [
        *(getattr(schema, f"T_Paper{name}").delete() for name in ("", "_File", "_Record", "_Delivery", "_Link")),
        schema.T_Submission.delete(),
        schema.T_Submission.update().values(venue="Lunar"),
        schema.T_Submission.update().values(outcome="accepted"),
        schema.T_Paper.update().values(record=99),
        schema.T_Paper_Record.update().values(arxiv_id="2301.00002"),
    ],
)
def test_audit_finds_damage(catalogued, harm):
    with catalogued.db.engine.connect() as connection:  # never committed
        assert not any(found for _, found in paper_checks.problems(connection))
        connection.execute(harm)
        assert any(found for _, found in paper_checks.problems(connection))
