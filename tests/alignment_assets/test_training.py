"""Labels, evaluation and refitting."""

import json
from dataclasses import replace

import pytest

from alignment_assets.labelled import b_cubed, evaluate_items, items_of, read_labelled, read_labels
from alignment_assets.scorer import load_scorer
from alignment_assets.training import NAIVE, fit_scorer
from resources.errors import UserError
from resources.settings import load_settings
from tests.alignment_assets.stories import BRIDGE, CHESS, MINE
from tests.driving import SAMPLE, SAMPLE_LABELS, command, write_batch


def test_b_cubed_on_a_worked_example():
    assert b_cubed([("a", 1), ("a", 1), ("a", 2), ("b", 2)]) == pytest.approx((3 / 4, 2 / 3, 12 / 17))


def test_training_from_scratch_learns_and_its_file_loads(tmp_path):
    settings = load_settings()
    (sample,) = read_labelled([SAMPLE], [SAMPLE_LABELS], settings)
    fit_scorer([sample], settings).save(tmp_path / "scorer.json")
    items = items_of(sample, settings)
    assert evaluate_items(items, NAIVE, settings).f1 < 0.85
    assert evaluate_items(items, load_scorer(tmp_path / "scorer.json"), settings).f1 > 0.93
    assert evaluate_items(items, load_scorer(), settings).f1 > 0.95


def test_refitting_follows_a_user_who_keeps_each_report_apart(tmp_path):
    news = BRIDGE + MINE + CHESS
    folder = write_batch(tmp_path / "b", news=[*news, BRIDGE[0] | {"id": "copy"}])
    rows = [f"{record['id']},{record['id']}" for record in news]
    (tmp_path / "b.labels.tsv").write_text("\n".join(["id,event", *rows, "copy,bridge-1"]))
    settings = load_settings()
    (batch,) = read_labelled([folder], [], settings)
    items = items_of(batch, settings)
    refitted = fit_scorer([batch], settings, load_scorer())
    assert evaluate_items(items, load_scorer(), settings).f1 < 0.7 < evaluate_items(items, refitted, settings).f1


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
    assert list(json.loads(command("evaluate", "--json", *folders).stdout)) == ["may/wire", "june/wire", "club"]
    settings = load_settings()
    items = [item for batch in read_labelled(folders, [], settings) for item in items_of(batch, settings)]
    assert len({item.label for item in items}) == 3
    with pytest.raises(UserError, match="wire is given twice"):
        read_labelled([folders[0], folders[0]], [], settings)


def test_a_file_that_is_no_scorer_is_refused(tmp_path):
    (tmp_path / "scorer.json").write_text('{"features": ["a"], "layers": [{"weights": [[[1], [2]]], "biases": [0]}]}')
    with pytest.raises(UserError, match="not a scorer"):
        load_scorer(tmp_path / "scorer.json")


def test_a_scorer_with_unknown_features_is_named_with_the_way_out(tmp_path):
    replace(NAIVE, features=["mean words", "dense", "days between"]).save(tmp_path / "old.json")
    (sample,) = read_labelled([SAMPLE], [SAMPLE_LABELS], settings := load_settings())
    with pytest.raises(UserError, match=r"old.json needs .* dense. Remove the setting `scorer`"):
        fit_scorer([sample], settings, load_scorer(tmp_path / "old.json"))
