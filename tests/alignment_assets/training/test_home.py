"""Learning from a home's corrections, and scoring labels where they stand in it."""

import json
import os
import shutil
from collections import defaultdict

import pytest
from click.testing import CliRunner

from alignment_assets.events import corrections
from alignment_assets.matching.scorer import load_scorer
from alignment_assets.training.corrections import (
    SHIFTS,
    Judgement,
    choose_shift,
    read_corrections,
    shifted,
)
from eventalign.cli import cli
from resources.errors import UserError
from resources.home import open_home
from resources.settings import load_settings
from tests.driving import SAMPLE, SAMPLE_LABELS, events_by_id, export, take_in, write_batch

LABELS = dict(line.split("\t")[:2] for line in SAMPLE_LABELS.read_text("utf-8").splitlines()[1:])


@pytest.fixture
def home(make_home, tmp_path, tmp_path_factory):
    """A copy of a home that holds the demo's tweets, aligned by a scorer that joins far too little."""
    template = tmp_path_factory.getbasetemp() / "home in pieces"
    os.environ["EVENTALIGN_SCORER"] = str(scorer := template.with_name("timid.json"))
    if not template.exists():
        shifted(load_scorer(), -3).save(scorer)
        shutil.copytree(SAMPLE / "twitter-stream", tmp_path / "tweets" / "twitter-stream")
        with open_home(load_settings(tmp_path / "template")) as filled:
            take_in(filled, tmp_path / "tweets")
        (tmp_path / "template").rename(template)
    shutil.copytree(template, tmp_path / "home")
    return make_home()


def run(*args, expect=0):
    result = CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result.output


def members(home):
    """The original ids in each event, largest event first."""
    events = defaultdict(list)
    for id_, event_id in sorted(events_by_id(home).items()):
        if event_id:
            events[event_id].append(id_)
    return dict(sorted(events.items(), key=lambda event: (-len(event[1]), event[0])))


def test_merges_teach_a_timid_scorer_to_join_more_but_only_once(home, tmp_path):
    output, first = tmp_path / "scorer.json", {}
    assert "too few" in run("train", "--corrections", "--output", output)
    assert not output.exists()
    for event_id, ids in members(home).items():
        if (target := first.setdefault(LABELS[ids[0]], event_id)) != event_id:
            corrections.merge(home.db, home.text_model, [target, event_id], "ann")
    before = events_by_id(home)
    assert "joins more readily" in run("train", "--corrections", "--output", output)
    assert (load_scorer(output).layers[-1][1] > load_scorer(home.settings.scorer).layers[-1][1] + 0.4).all()
    assert events_by_id(home) == before

    os.environ["EVENTALIGN_SCORER"], written = str(output), output.read_bytes()
    assert "was written: 0. That is too few" in run("train", "--corrections", "--output", output)
    assert output.read_bytes() == written


def test_each_correction_is_read_as_it_was_made_and_undone_ones_are_not(home):
    (large, ids), (second, others), (third, rest), *_ = members(home).items()
    at = {row["source_id"]: row["original_id"] for row in export(home, "bindings")}
    corrections.merge(home.db, home.text_model, [large, third], "ann")
    corrections.undo(home.db, home.text_model, home.settings, None, "ann")
    corrections.merge(home.db, home.text_model, [large, second], "ann")
    corrections.move(home.db, home.text_model, others, third, "ann")
    corrections.move(home.db, home.text_model, rest, None, "ann")
    with home.db.read() as connection:
        (unbinding, move, merge), _ = read_corrections(connection, None)

    def said(correction):
        return {(frozenset(at[id_] for id_ in one.sources + one.others), one.same) for one in correction}

    assert said(merge) == {(frozenset(ids + others), True)}
    assert said(move) == {(frozenset(ids + others), False), (frozenset(others + rest), True)}
    assert said(unbinding) == {(frozenset([*others, id_]), False) for id_ in rest}


def shift_for(merges, splits, repaired_at=1, confused=0):
    """The scorer joins each merged pair from a shift of `repaired_at`, and each split pair from 0.

    From `repaired_at` it also confuses two events of `confused` sources, which a person has parted.
    """
    made, corrected, found = [], {}, {shift: {} for shift in SHIFTS}
    cases = (
        [(True, 1, repaired_at)] * merges + [(False, 1, 0)] * splits + [(False, confused, repaired_at)] * bool(confused)
    )
    for number, (same, size, joined_from) in enumerate(cases):
        sides = [[f"{number}{side}{n}" for n in range(size)] for side in "ab"]
        made.append([Judgement(*sides, same)])
        for side, ids in enumerate(sides):
            corrected |= dict.fromkeys(ids, (number, side and not same))
            for shift in SHIFTS:
                found[shift] |= dict.fromkeys(ids, (number, side and shift < joined_from))
    return choose_shift(made, corrected, found).shift


@pytest.mark.parametrize(
    ("case", "shift"),
    [
        ({"merges": 7, "splits": 0}, 1),
        ({"merges": 0, "splits": 7}, -0.5),
        ({"merges": 6, "splits": 0}, 0),
        ({"merges": 20, "splits": 14}, 0),
        ({"merges": 20, "splits": 0, "repaired_at": 9}, 0),
        ({"merges": 20, "splits": 0, "confused": 100}, 0),
    ],
)
def test_the_least_shift_is_taken_and_only_if_the_corrections_clearly_agree(case, shift):
    assert shift_for(**case) == shift


def test_labels_are_scored_where_they_stand_and_missing_ones_are_counted(home, tmp_path):
    (one, two, *company), (three, *more), *_ = members(home).values()
    (table := tmp_path / "mine.csv").write_text(f"id,event\n{one},a\n{two},b\n{three},b\nabsent,b\n")
    score = json.loads(run("evaluate", "--in-home", "--labels", table, "--json"))["mine.csv"]
    assert (score["found"], score["not_found"], score["unlabelled"]) == (3, 1, len(company + more))
    assert (score["precision"], score["recall"]) == pytest.approx((2 / 3, 2 / 3))
    assert score["strict_precision"] == pytest.approx((2 / (2 + len(company)) + 1 / (1 + len(more))) / 3)
    assert "Strict F1" in run("evaluate", "--in-home", "--labels", table)


def test_a_folder_says_which_sources_its_ids_mean(home, tmp_path):
    id_ = min(events_by_id(home))
    (table := tmp_path / "other.labels.tsv").write_text(f"id\tevent\n{id_}\ta\n")
    shutil.copytree(SAMPLE / "twitter-stream", tmp_path / "same" / "twitter-stream")
    assert (
        json.loads(run("evaluate", "--in-home", tmp_path / "same", "--labels", table, "--json"))["same"]["found"] == 1
    )
    other = write_batch(tmp_path / "other", news=[{"id": id_, "text": "A crane fell in the port"}])
    with pytest.raises(UserError, match="labels no source that this home has aligned"):
        run("evaluate", "--in-home", other)


@pytest.mark.parametrize("args", ["train", "train --corrections .", "evaluate", "evaluate --in-home"])
def test_a_command_without_one_kind_of_labels_says_what_it_takes(args):
    assert "BATCH" in run(*args.split(), expect=2).partition("Error:")[2]
