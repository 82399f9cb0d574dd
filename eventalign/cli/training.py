"""Commands that measure alignment against labels, and fit the scorer."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from eventalign.cli.home import pass_home
from eventalign.cli.output import json_option, print_json, print_table

if TYPE_CHECKING:
    from alignment_assets.matching.scorer import Scorer
    from resources.home import Home

folders_argument = click.argument(
    "folders",
    nargs=-1,
    metavar="[BATCH]...",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
labels_option = click.option(
    "--labels",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table of id and event, once for each batch. Default: BATCH.labels.tsv beside the folder.",
)


@click.command()
@folders_argument
@labels_option
@click.option("--in-home", is_flag=True, help="Score the home's stored events. --labels without a BATCH will do.")
@json_option
def evaluate(folders: tuple[Path, ...], labels: tuple[Path, ...], in_home: bool, as_json: bool) -> None:
    """Score the aligner on labelled batches, by B-cubed. Nothing is stored."""
    if not folders and not (in_home and labels):
        raise click.UsageError("Name a BATCH, or give --in-home and --labels.")
    (_evaluate_in_home if in_home else _evaluate_alone)(folders, labels, as_json)


@pass_home
def _evaluate_in_home(home: Home, folders: tuple[Path, ...], labels: tuple[Path, ...], as_json: bool) -> None:
    from alignment_assets.training.in_home import evaluate_home

    scores = evaluate_home(home.db, folders, labels, home.settings)
    if as_json:
        print_json({name: score._asdict() for name, score in scores.items()})
        return
    print_table(
        ["batch", "labels found", "not found", "precision", "recall", "F1", "unlabelled", "strict F1"],
        (
            [
                name,
                s.found,
                s.not_found,
                *(f"{x:.3f}" for x in (s.precision, s.recall, s.f1)),
                s.unlabelled,
                f"{s.strict_f1:.3f}",
            ]
            for name, s in scores.items()
        ),
    )
    if any(score.unlabelled for score in scores.values()):
        click.echo("F1 ignores the unlabelled sources that share these events. Strict F1 counts them as wrong.")


def _evaluate_alone(folders: tuple[Path, ...], labels: tuple[Path, ...], as_json: bool) -> None:
    from alignment_assets.matching.scorer import load_scorer
    from alignment_assets.training.labelled import evaluate_items, items_of, read_labelled
    from resources.settings import load_settings

    settings = load_settings()
    scorer = load_scorer(settings.scorer)
    scores = {
        batch.name: evaluate_items(items_of(batch, settings), scorer, settings)
        for batch in read_labelled(folders, labels, settings)
    }
    if as_json:
        print_json({name: score._asdict() for name, score in scores.items()})
    else:
        print_table(["batch", "precision", "recall", "F1"], ([n, *(f"{x:.3f}" for x in s)] for n, s in scores.items()))


@click.command()
@folders_argument
@labels_option
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default="scorer.json", show_default=True)
@click.option("--from-scratch", is_flag=True, help="Forget the current scorer, if there are thousands of labels.")
@click.option("--corrections", is_flag=True, help="Learn from the home's merges, splits and moves, not from batches.")
def train(
    folders: tuple[Path, ...], labels: tuple[Path, ...], output: Path, from_scratch: bool, corrections: bool
) -> None:
    """Refit the scorer on labelled batches or on corrections, and check it on some that are held back.

    A match is a label that puts a source with another. The more matches, the further the scorer moves.
    """
    if corrections and (folders or labels or from_scratch):
        raise click.UsageError("--corrections takes no BATCH, --labels or --from-scratch.")
    if not corrections and not folders:
        raise click.UsageError("Name a BATCH, or give --corrections.")
    if not output.absolute().parent.is_dir():
        raise click.ClickException(f"There is no folder {output.parent}.")
    if scorer := _train_on_corrections() if corrections else _train_on_labels(folders, labels, from_scratch):
        scorer.save(output)
        click.echo(f"Wrote {output}. To use it, add to config.yaml:\n  scorer: {output.absolute()}")


def _train_on_corrections() -> Scorer | None:
    from alignment_assets.matching.scorer import load_scorer
    from alignment_assets.training.corrections import learn_from_corrections, shifted
    from resources.home import open_home

    with open_home() as home:
        scorer = load_scorer(home.settings.scorer)
        shift, verdict = learn_from_corrections(home.db, home.settings, scorer)
    click.echo(verdict)
    return shifted(scorer, shift) if shift else None


def _train_on_labels(folders: tuple[Path, ...], labels: tuple[Path, ...], from_scratch: bool) -> Scorer:
    from alignment_assets.matching.scorer import load_scorer
    from alignment_assets.training.labelled import read_labelled
    from alignment_assets.training.refitting import fit_from_scratch, refit
    from resources.settings import load_settings

    settings = load_settings()
    method, start = (fit_from_scratch, load_scorer()) if from_scratch else (refit, load_scorer(settings.scorer))
    result = method(read_labelled(folders, labels, settings), settings, start)
    rows = ([check.batch, check.labels, f"{check.before:.3f}", f"{check.after:.3f}"] for check in result.checks)
    print_table(["batch", "labels held back", "F1 before", "F1 after"], rows)
    click.echo(result.verdict)
    return result.scorer


COMMANDS = [evaluate, train]
