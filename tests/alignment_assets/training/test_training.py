"""Labels, evaluation and refitting."""

import json
from dataclasses import replace
from datetime import date, timedelta
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner

from alignment_assets.matching.scorer import SHIPPED, load_scorer
from alignment_assets.training import fitting, refitting, train
from alignment_assets.training.labelled import Labelled, b_cubed, evaluate_items, items_of, read_labelled, read_labels
from alignment_assets.training.refitting import count_matches, fit_from_scratch, hold_back, refit, step_for
from alignment_assets.training.train import BASELINE, fit_scorer
from eventalign.cli import training as commands
from resources.errors import UserError
from resources.settings import load_settings
from tests.alignment_assets.stories import BRIDGE, CHESS, MINE
from tests.driving import SAMPLE, SAMPLE_LABELS, write_batch


def loose_headlines(folder, events, size, seed=0):
    """A labelled batch of invented headlines. Those of an event share so little that the shipped scorer splits it."""
    chance = Random(seed)
    vocabulary = [
        "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(3)) for _ in range(9999)
    ]
    news, rows = [], ["id,event"]
    for event in range(events):
        own, day = chance.sample(vocabulary, 25), date(2024, 5, 1) + timedelta(days=event % 3)
        for number in range(size):
            text = " ".join(chance.sample(chance.sample(own, 2) + chance.sample(vocabulary, 6), 8))
            news.append({"id": f"{event}-{number}", "text": text, "published_at": f"{day}T09:00:00Z"})
            rows.append(f"{event}-{number},{event}")
    write_batch(folder, news=news)
    folder.with_suffix(".labels.tsv").write_text("\n".join(rows))
    return read_labelled([folder], [], load_settings())[0]


def invoke(name, *args):
    """Run a command in this process, which has the text model loaded."""
    result = CliRunner().invoke(getattr(commands, name), list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def labels_only(name, sizes):
    labels = {f"{name}-{event}-{n}": str(event) for event, size in enumerate(sizes) for n in range(size)}
    return Labelled(name, [], labels)


def keeping_all_apart():
    *hidden, (weights, biases) = (shipped := load_scorer()).layers
    return replace(shipped, layers=[*hidden, (weights, biases - 20)])


def f1(batch, scorer):
    return evaluate_items(items_of(batch, settings := load_settings()), scorer, settings).f1


@pytest.fixture(autouse=True)
def _two_passes(monkeypatch):
    """One pass with the starting scorer and one with a fitted one take every path, in half the time."""
    monkeypatch.setattr(train, "ODDS_FACTORS", train.ODDS_FACTORS[:2])


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """The demo's records. The shipped scorer was fitted on them, so they say nothing of its quality."""
    return read_labelled([SAMPLE], [SAMPLE_LABELS], load_settings(tmp_path_factory.mktemp("home")))[0]


def test_b_cubed_on_a_worked_example():
    assert b_cubed([("a", 1), ("a", 1), ("a", 2), ("b", 2)]) == pytest.approx((3 / 4, 2 / 3, 12 / 17))


def test_b_cubed_of_some_events_counts_their_mixing_with_the_others():
    assert b_cubed([("a", 1), ("a", 1), ("a", 2), ("b", 2)], {"b"}) == pytest.approx((1 / 2, 1, 2 / 3))


def test_training_from_scratch_learns_and_its_file_loads(tmp_path, sample, unseen, monkeypatch):
    monkeypatch.setattr(fitting, "ROUGH_STEPS", 300)
    monkeypatch.setattr(fitting, "FINAL_STEPS", 1000)
    fit_scorer([sample], load_settings()).save(tmp_path / "scorer.json")
    assert f1(unseen, BASELINE) < 0.85  # measured: 0.841
    assert f1(unseen, load_scorer(tmp_path / "scorer.json")) > 0.86  # measured: 0.87 to 0.94, by the seeds


def test_a_plain_fit_follows_a_user_who_keeps_each_report_apart(tmp_path):
    news = BRIDGE + MINE + CHESS
    folder = write_batch(tmp_path / "b", news=[*news, BRIDGE[0] | {"id": "copy"}])
    rows = [f"{record['id']},{record['id']}" for record in news]
    (tmp_path / "b.labels.tsv").write_text("\n".join(["id,event", *rows, "copy,bridge-1"]))
    settings = load_settings()
    (batch,) = read_labelled([folder], [], settings)
    items = items_of(batch, settings)
    refitted = fit_scorer([batch], settings, load_scorer())
    assert evaluate_items(items, load_scorer(), settings).f1 < 0.7 < evaluate_items(items, refitted, settings).f1


def test_whole_events_of_all_sizes_are_held_back_from_each_batch():
    batches = [labels_only("a", [9, 2, 2, 9, 2, 9, 9, 2]), labels_only("b", [3] * 4)]
    taught, held = hold_back(batches)
    assert [len(held["a"]), len(held["b"])] == [2, 1]
    assert [len(batch.labels) for batch in taught] == [44 - 9 - 2, 12 - 3]
    assert all(held[batch.name].isdisjoint(batch.labels.values()) for batch in taught)
    assert hold_back([replace(b, labels=dict(reversed(b.labels.items()))) for b in batches]) == (taught, held)


@pytest.mark.parametrize(
    ("sizes", "step"),
    [([3] * 10, 0), ([1] * 5000, 0), ([5000], 0), ([5000] + [1] * 5000, 0), ([30] * 10, 0.05), ([50] * 20, 1)],
)
def test_a_long_step_takes_many_matches_in_many_events(sizes, step):
    assert step_for(count_matches([labels_only("a", sizes)])) == step


@pytest.mark.parametrize(("events", "size"), [(1, 1), (2, 2), (10, 3), (10, 10), (1, 300), (300, 1)])
def test_few_or_lopsided_labels_leave_the_scorer_as_it_is(tmp_path, events, size):
    result = refit([loose_headlines(tmp_path / "b", events, size)], load_settings(), shipped := load_scorer())
    assert result.scorer is shipped
    assert "too few" in result.verdict


def test_hundreds_of_labels_move_the_scorer_a_little(tmp_path, unseen, monkeypatch):
    monkeypatch.setattr(refitting, "MIN_GAIN", -1)  # the step must be harmless even if the check lets it through
    result = refit([loose_headlines(tmp_path / "b", 10, 30)], load_settings(), shipped := load_scorer())
    assert not np.array_equal(result.scorer.layers[0][0], shipped.layers[0][0])
    assert f1(unseen, result.scorer) > f1(unseen, shipped) - 0.01


def test_many_labels_teach_and_spare_other_kinds_of_data(tmp_path, unseen):
    result = refit([loose_headlines(tmp_path / "b", 30, 40)], load_settings(), shipped := load_scorer())
    (check,) = result.checks
    assert check.labels == 8 * 40
    assert check.after > check.before + 0.1
    alike = loose_headlines(tmp_path / "alike", 20, 40, seed=1)
    assert f1(alike, result.scorer) > f1(alike, shipped) + 0.1
    assert f1(unseen, result.scorer) > f1(unseen, shipped) - 0.05  # measured: 0.032 less


def test_a_fit_that_does_worse_on_the_labels_held_back_is_dropped(sample, monkeypatch):
    monkeypatch.setattr(refitting, "fit_scorer", lambda *_: keeping_all_apart())
    monkeypatch.setattr(refitting, "MATCHES_FOR_FULL_STEP", 1)
    result = refit([sample], load_settings(), shipped := load_scorer())
    assert result.checks[0].after < result.checks[0].before
    assert result.scorer is shipped
    assert "did worse, so the scorer is unchanged" in result.verdict


def test_from_scratch_fits_all_labels_at_last_and_says_if_the_trial_did_worse(sample, monkeypatch):
    fitted_on = []
    poor = keeping_all_apart()
    monkeypatch.setattr(refitting, "fit_scorer", lambda batches, _: fitted_on.append(batches) or poor)
    monkeypatch.setattr(refitting, "MIN_MATCHES_FROM_SCRATCH", 1)
    result = fit_from_scratch([sample], load_settings(), load_scorer())
    assert fitted_on == [hold_back([sample])[0], [sample]]
    assert result.scorer is poor
    assert "did worse than the shipped scorer" in result.verdict

    outdated = replace(BASELINE, features=["mean words", "dense", "days between"])
    assert np.isnan(fit_from_scratch([sample], load_settings(), outdated).checks[0].before)


@pytest.mark.parametrize("options", [[], ["--from-scratch"]])
def test_train_on_thirty_labels_reports_and_writes_a_safe_scorer(tmp_path, options):
    batch = loose_headlines(tmp_path / "b", 10, 3)
    said = invoke("train", tmp_path / "b", "--output", tmp_path / "new.json", *options)
    header, row, *_ = said.splitlines()
    assert header.endswith("F1 before  F1 after")
    name, held_back, before, after = row.split()
    assert (name, held_back, before) == (batch.name, "9", after)
    assert "the scorer is unchanged" in said
    assert ("began with the shipped scorer" in said) == bool(options)
    assert json.loads((tmp_path / "new.json").read_text()) == json.loads(SHIPPED.read_text())


@pytest.mark.parametrize(
    "content",
    [
        b"id\tevent\n1\tfire\n2\t\n",
        "My labels\r\n\r\nEvent;ID\r\n fire ;1\r\n".encode("utf-16"),
        b"id,event_id\n1,fire",
    ],
)
def test_labels_as_people_save_them(tmp_path, content):
    (tmp_path / "labels").write_bytes(content)
    assert read_labels(tmp_path / "labels") == {"1": "fire"}


@pytest.mark.parametrize(
    ("content", "message"),
    [("1\tfire\n", "header"), ("id\tevent\n1\ta\n1\tb\n", "line 3"), ("id\tevent\n1.2E+18\ta\n", "no source in")],
)
def test_bad_labels_name_the_cause(tmp_path, content, message):
    (tmp_path / "b.labels.tsv").write_text(content)
    with pytest.raises(UserError, match=message):
        read_labelled([write_batch(tmp_path / "b", news=MINE)], [], load_settings())


def test_folders_of_one_name_are_kept_apart(tmp_path):
    folders = []
    for place, news in (("may/wire", BRIDGE), ("june/wire", MINE), ("june/club", CHESS)):
        folders.append(write_batch(tmp_path / place, news=news))
        (tmp_path / f"{place}.labels.tsv").write_text("id,event\n" + "".join(f"{r['id']},1\n" for r in news))
    assert list(json.loads(invoke("evaluate", "--json", *folders))) == ["may/wire", "june/wire", "club"]
    settings = load_settings()
    items = [item for batch in read_labelled(folders, [], settings) for item in items_of(batch, settings)]
    assert len({item.label for item in items}) == 3
    with pytest.raises(UserError, match="wire is given twice"):
        read_labelled([folders[0], folders[0]], [], settings)


def test_a_file_that_is_no_scorer_is_refused(tmp_path):
    (tmp_path / "scorer.json").write_text('{"features": ["a"], "layers": [{"weights": [[[1], [2]]], "biases": [0]}]}')
    with pytest.raises(UserError, match="not a scorer"):
        load_scorer(tmp_path / "scorer.json")


def test_a_scorer_with_unknown_features_is_named_with_the_way_out(tmp_path, unseen):
    replace(BASELINE, features=["mean words", "dense", "days between"]).save(tmp_path / "old.json")
    with pytest.raises(UserError, match=r"old.json needs .* dense. Remove the setting `scorer`"):
        fit_scorer([unseen], load_settings(), load_scorer(tmp_path / "old.json"))
