"""Commands that collect papers from arXiv, and query the catalogue."""

from typing import TYPE_CHECKING, Any

import click

from eventalign.cli.home import pass_home
from eventalign.cli.output import json_option, one_line, print_json, print_table

if TYPE_CHECKING:
    from eventalign.papers.queries import PaperDetail, Submission
    from resources.home import Home


@click.group()
def arxiv() -> None:
    """Search arXiv, and collect its papers. These commands use the network."""


@arxiv.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 10_000), default=10, show_default=True)
@json_option
@pass_home
def search(home: Home, query: tuple[str, ...], limit: int, as_json: bool) -> None:
    """List the papers that match words, or a query such as 'cat:cs.CL AND ti:events'."""
    from eventalign.papers.arxiv import open_arxiv

    with open_arxiv(home.db, home.settings) as client:
        entries = client.search(" ".join(query), limit)
    if as_json:
        print_json(entries)
    elif entries:
        rows = ([e.arxiv_id, e.published[:10], _byline(e.authors), e.title] for e in entries)
        print_table(["id", "submitted", "authors", "title"], rows)
    else:
        click.echo("arXiv has no such paper.")


@arxiv.command()
@click.option("--from", "first", required=True, metavar="YYMM", help="The first month, such as 2501.")
@click.option("--to", "last", metavar="YYMM", help="The last month (default: the first).")
@click.option("--query", help="Only papers that match, such as cat:cs.CL.")
@click.option("--limit", type=click.IntRange(1), help="Stop after this many papers.")
@pass_home
def collect(home: Home, first: str, last: str | None, query: str | None, limit: int | None) -> None:
    """Write these months' papers into the receive folder, as batches. Run it again to go on where it stopped."""
    from eventalign.papers import collection

    batches = []
    for collected in collection.collect(home.db, home.settings, first, last or first, query, limit):
        click.echo(str(collected))
        for failure in collected.failures:
            click.echo(one_line(f"  not fetched: {failure}"), err=True)
        batches.append(collected)
    if any(collected.failures for collected in batches):
        raise click.ClickException("Some papers could not be fetched. The same command will try them again.")
    click.echo("`eventalign run` or `serve` takes them in." if batches else "There is nothing new to collect.")


@click.command()
@click.argument("words", nargs=-1)
@click.option("--id", "name", help="One paper in full, by arXiv id, DOI or the id that a listing gives.")
@click.option("--in", "part", type=click.Choice(["abstract", "body"]), help="List passages of that part of full texts.")
@click.option("--category", help="Such as cs.CL, or cs.")
@click.option("--venue", help="Such as ICLR, or 'ICLR 2024'.")
@click.option("--year", type=click.IntRange(1000, 2999))
@click.option("--track")
@click.option("--decision", "outcome", type=click.Choice(["accepted", "rejected", "withdrawn", "unknown", "conflict"]))
@click.option("--rejected-at", metavar="VENUE", help="Or 'any'.")
@click.option("--accepted-at", metavar="VENUE", help="Or 'any'. With --rejected-at: in that year or later.")
@click.option("--limit", type=click.IntRange(1, 100_000), default=20, show_default=True)
@json_option
def papers(
    words: tuple[str, ...], name: str | None, part: str | None, limit: int, as_json: bool, **filters: Any
) -> None:
    """Find papers in the catalogue, by words of their titles, authors and abstracts, and by their submissions."""
    from eventalign.papers.queries import PaperQuery, find_papers, show_paper
    from resources.home import open_home

    if name and (words or any(filters.values())):
        raise click.UsageError("--id names one paper, so it takes no words or filters.")
    if part and (not words or any(filters.values())):
        raise click.UsageError("--in takes words, and no filters.")
    with open_home() as home:
        if part:
            return _print_passages(home, " ".join(words), part, limit, as_json)
        if name:
            return (print_json if as_json else _print_paper)(show_paper(home, name))
        found = find_papers(home, PaperQuery(" ".join(words), **filters), limit + 1)
    if as_json:
        print_json(found[:limit])
    elif found:
        rows = (
            [p.paper_id, p.year, _byline(p.authors), p.title[:80], "; ".join(map(_decision, p.submissions))]
            for p in found[:limit]
        )
        print_table(["id", "year", "authors", "title", "submissions"], rows)
    else:
        click.echo("The catalogue has no such paper.")
    if len(found) > limit:
        click.echo(f"These are the first {limit}. --limit shows more.", err=True)
    return None


def _print_passages(home: Home, text: str, part: str, limit: int, as_json: bool) -> None:
    from eventalign.papers.full_texts import search_part

    hits = search_part(home, text, part, limit)
    if as_json:
        print_json(hits)
    elif hits:
        print_table(
            ["source", "title", "section", "text"], ([h.source_id, h.title[:40], h.section, h.snippet] for h in hits)
        )
    else:
        click.echo("No full text has such a passage.")


def _byline(authors: list[str]) -> str:
    return f"{authors[0][:30]} et al." if len(authors) > 1 else "".join(authors)[:36]


def _decision(submission: Submission) -> str:
    place = " ".join(str(part) for part in (submission.venue, submission.year, submission.track) if part)
    return f"{place}: {submission.outcome}"


def _print_paper(paper: PaperDetail) -> None:
    facts = {
        "Authors": ", ".join(paper.authors),
        "Year": paper.year,
        "arXiv": paper.arxiv_id,
        "DOI": paper.doi,
        "Categories": ", ".join(paper.categories),
        "Full text": paper.source_id,
        "Abstract": paper.abstract or "unknown",
    }
    lines = [paper.title, *(f"{label}: {value}" for label, value in facts.items() if value)]
    for submission in paper.submissions:
        lines.append(f"Submitted to {_decision(submission)}")
        for row in submission.history:
            origin = f"{row['batch']}/{row['file']}, line {row['line']}"
            lines.append(f"  {row['track'] or 'no track'}, {row['decision'] or 'no decision'} ({origin})")
    lines += [f"Record: {record.batch}/{record.file}, line {record.line}" for record in paper.records]
    if structure := paper.structure:
        parts = ("sections", "appendices", "figures", "tables", "formulas", "references")
        lines.append(f"Structure (--json has it): {', '.join(f'{len(structure[part])} {part}' for part in parts)}")
    click.echo("\n".join(map(one_line, lines)))


COMMANDS = [arxiv, papers]
