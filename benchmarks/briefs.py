"""Seeded samples of a home's titles, days, casualty figures and summaries, for a judge to read.

Ingest corpora into EVENTALIGN_HOME, and run `python benchmarks/briefs.py PART`. Summaries come in shuffled pairs with
the core source's first sentences. Judge them, and run the same command with --verdicts to learn which side was which.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import sqlalchemy as sa

from alignment_assets.briefs.model import Brief, Language
from alignment_assets.briefs.sentences import is_boilerplate, sentences
from alignment_assets.briefs.storage.reading import read_brief
from alignment_assets.events.exports import event_chunks
from resources.home import open_home
from resources.mysql.database import Database, Row
from resources.mysql.schema import T_Derived, T_Event, T_Source

type Sample = Iterator[tuple[Row, Row, Brief]]  # events in random order, each with its core source and its brief


def sample(db: Database, options: argparse.Namespace) -> Sample:
    cores = sa.select(T_Source, T_Derived.c.language).join(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)
    cores = cores.where(T_Derived.c.language == options.language, T_Source.c.file.contains(options.folder))
    wanted = T_Event.c.size >= options.min_size, T_Event.c.core_id.in_(cores.with_only_columns(T_Source.c.source_id))
    events = [event for _, chunk in event_chunks(db, *wanted) for event in chunk]
    random.Random(options.seed).shuffle(events)
    with db.read() as connection:
        for event in events:
            core = connection.execute(cores.where(T_Source.c.source_id == event.core_id)).one()
            yield event, core, read_brief(connection, event)


def titles(events: Sample) -> Iterator[str]:
    return (event.title for event, _, _ in events)


def days(events: Sample) -> Iterator[str]:
    for event, core, _ in events:
        if event.happened_on and core.published_at:
            opening = " ".join(core.tweet_topic.split())[:1000]
            yield f"{event.happened_on}, published {core.published_at:%a %F}: {opening}"


def figures(events: Sample, chance: random.Random) -> Iterator[str]:
    """One figure of each event that has any."""
    for event, _, brief in events:
        if found := [(toll.harm, figure) for toll in brief.tolls for figure in toll.figures]:
            harm, figure = chance.choice(found)
            context = "" if figure.quote.startswith(event.title[:40]) else f" (event: {event.title})"
            yield f"{harm}, {figure.bound} {figure.value}: {figure.quote}{context}"


def summaries(events: Sample, language: Language, chance: random.Random) -> Iterator[tuple[str, str]]:
    """Each pair, and the side that has the summary. The other has as many of the core's sentences, if it has them."""
    for _, core, brief in events:
        ours = [sentence.text for sentence in getattr(brief, f"summary_{language}")]
        lines = [line for line in sentences(core.tweet_topic) if not is_boilerplate(line)]
        opening = ([line for line in lines if line != core.title] or lines)[: max(2, len(ours))]
        side = chance.choice("AB")
        a, b = (ours, opening) if side == "A" else (opening, ours)
        yield f"\n  A: {' '.join(a)}\n  B: {' '.join(b)}", side


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["titles", "days", "figures", "summaries"])
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--language", choices=["en", "zh"], default="en", help="of the core source")
    parser.add_argument("--folder", default="", help="a part of the path of the core source's file")
    parser.add_argument("--min-size", type=int, default=1)
    parser.add_argument("--verdicts", help="for each pair of summaries the better side, A or B, or = for a tie")
    options = parser.parse_args()
    chance = random.Random(options.seed)
    with open_home() as home:
        events = sample(home.db, options)
        if options.part == "summaries":
            pairs = list(islice(summaries(events, options.language, chance), options.count))
            if options.verdicts:
                judged = zip(options.verdicts, pairs, strict=True)
                print(Counter("tie" if v == "=" else "summary" if v == side else "opening" for v, (_, side) in judged))
                return
            lines = (text for text, _ in pairs)
        else:
            lines = {"titles": titles(events), "days": days(events), "figures": figures(events, chance)}[options.part]
        for number, line in enumerate(islice(lines, options.count), 1):
            print(number, line)


if __name__ == "__main__":
    main()
