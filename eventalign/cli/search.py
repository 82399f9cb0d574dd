"""Commands that search, and that finish the indexing which an ingest leaves."""

import re
from typing import TYPE_CHECKING, Any

import click

from eventalign.cli.home import pass_home
from eventalign.cli.output import json_option, one_line, print_json

if TYPE_CHECKING:
    from resources.home import Home

TIME = click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%d %H:%M"])
_PHRASE = re.compile(r'^(?!.*(?:"| OR | -))(-?)(.+ .+)$')  # several words, with no operator of their own
WAIT_FOR = {
    "sources": "sources wait for `eventalign index`, which sharpens search by meaning.",
    "pictures": "pictures wait for the image model, and cannot be found until a backfill completes them.",
}


def _as_typed(context: click.Context, _: click.Parameter, arguments: tuple[str, ...]) -> str:
    """The query, with the quotes that the shell took from its phrases. A lone argument is the whole query."""
    if arguments == ("-h",):
        click.echo(context.get_help())
        context.exit()
    if mistyped := [argument for argument in arguments if re.fullmatch(r"--\w[\w-]*(=.*)?", argument)]:
        raise click.NoSuchOption(mistyped[0], ctx=context)
    if len(arguments) == 1:
        return arguments[0]
    return " ".join(_PHRASE.sub(r'\1"\2"', argument) for argument in arguments)


# An argument such as -hail is an exclusion, and no run of short options.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("words", nargs=-1, required=True, metavar="QUERY", callback=_as_typed)
@click.option(
    "--kind", type=click.Choice(["sources", "events", "passages", "pictures"]), default="sources", show_default=True
)
@click.option("--since", type=TIME, metavar="TIME", help="Published at or after, as 2024-03-05 or 2024-03-05T08:30.")
@click.option("--until", type=TIME, metavar="TIME", help="Published before.")
@click.option("--source-type", help="Such as twitter, weibo, news or document.")
@click.option("--place", help="A name or QID. A country or region includes its towns.")
@click.option("--entity", help="A name or QID.")
@click.option("--collection", help="A collection of uploaded documents.")
@click.option("--section", help="A document's heading.")
@click.option("--min-score", type=float, default=0, help="From 0 to 1.")
@click.option("--limit", type=int, default=10, show_default=True)
@click.option("--offset", type=int, default=0)
@json_option
@pass_home
def search(home: Home, /, words: str, as_json: bool, **options: Any) -> None:
    """Search by keywords and meaning, in Chinese and English.

    \b
    "warehouse fire"  Only hits that have this phrase
    flood OR 洪水     Only hits that have one of these
    -Hamburg          No hits that have this word
    """
    from eventalign.search.query import Query
    from eventalign.search.via_serve import ask_serve

    query = Query(words, **options)
    if answer := ask_serve(home, query):
        hits, waiting = answer.items, answer.waiting
    else:
        from eventalign.search.search import count_waiting, search_page

        (hits, _), waiting = search_page(home, query), count_waiting(home, query.kind)
    if waiting:
        click.echo(f"{waiting:,} {WAIT_FOR['pictures' if query.kind == 'pictures' else 'sources']}", err=True)
    if as_json:
        print_json(hits)
        return
    for hit in hits:
        facts = [hit.source_type, hit.published_at and hit.published_at.date(), hit.page and f"page {hit.page}"]
        facts += [hit.section, f"source {hit.source_id}", hit.event_id and f"event {hit.event_id}"]
        click.echo(one_line(f"{hit.score:.2f}  {hit.title}"))
        if hit.snippet != hit.title:
            click.echo(one_line(f"      {hit.snippet}"))
        click.echo(one_line(f"      {' · '.join(map(str, filter(None, facts)))}"))
    if not hits:
        click.echo("Nothing was found.")


@click.command()
@pass_home
def index(home: Home) -> None:
    """Embed the passages that ingests have left waiting. It can be interrupted, and goes on where it stopped."""
    from tqdm import tqdm

    from eventalign.orchestration.instance import open_instance
    from eventalign.search.background import catch_up
    from eventalign.search.indexing import count_waiting
    from eventalign.search.reporting import Reporter

    total = count_waiting(home.db)
    with open_instance(home) as instance, tqdm(desc="Indexing", total=total, unit="", disable=None) as bar:
        reporter = Reporter(home.db, instance)
        while waiting := catch_up(home):
            reporter.report_now_and_then()
            bar.update(max(0, total - waiting - bar.n))
        reporter.report()
        bar.update(total - bar.n)
    click.echo(f"Indexed {total:,} sources. Nothing waits." if total else "Nothing waits to be indexed.")


COMMANDS = [search, index]
