"""How the figures of dead, injured and missing changed, and where sources disagree. Nothing is averaged or added up."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

from alignment_assets.briefs.casualties import stated_figures
from alignment_assets.briefs.casualties.statements import HARMS, Statement
from alignment_assets.briefs.coverage import cite, in_time
from alignment_assets.briefs.model import Figure, Harm, Source, Toll

SAME_TIME = timedelta(hours=1)  # sources that differ within less than this disagree; later, the figure has changed

type Reports = list[tuple[Source, Statement]]  # of one number, oldest first


def tolls(sources: Sequence[Source], happened_on: date | None) -> list[Toll]:
    """Copies are left out, because they repeat an old figure at a later time."""
    found: defaultdict[Harm, defaultdict[int, Reports]] = defaultdict(lambda: defaultdict(list))
    originals = [source for source in sources if source.relation != "retweet"] or sources
    seen = set()
    for source in sorted(originals, key=in_time):
        day = happened_on or source.published_at
        for statement in stated_figures(source.text, day.year if day else None):
            by_value = found[statement.harm]
            # A reprint with a new toll counts: an updated article is nearly a copy of its first version.
            repeats = source.duplicate_of and (statement.harm, statement.value) in seen
            # "Two nurses died", once twelve are known to be dead, is about a part of them.
            is_part = statement.of_group and any(value > statement.value for value in by_value)
            if not repeats and not is_part:
                by_value[statement.value].append((source, statement))
                seen.add((statement.harm, statement.value))
    return [_toll(harm, list(found[harm].values())) for harm in HARMS if found[harm]]


def has_changed(statement: Statement, latest: Sequence[Toll]) -> bool:
    """Whether every current figure has gone past this one: more are dead or injured, or fewer are missing."""
    values = [one.value for toll in latest if toll.harm == statement.harm for one in toll.figures if one.current]
    return bool(values) and (
        max(values) < statement.value if statement.harm == "missing" else min(values) > statement.value
    )


def _toll(harm: Harm, numbers: list[Reports]) -> Toll:
    figures = []
    for reports in numbers:
        first = reports[0][1]
        current = not any(_replaces(other, reports) for other in numbers if other is not reports)
        figures.append(Figure(first.value, first.bound, first.quote, [cite(source) for source, _ in reports], current))
    return Toll(harm, figures, disputed=sum(figure.current for figure in figures) > 1)


def _replaces(new: Reports, old: Reports) -> bool:
    """The dead and injured grow in number, and the missing are found. Any other fall must be called a correction."""
    statement, before = new[0][1], old[0][1]
    later = _is_later(new, old)
    if statement.value < before.value:
        return later and (statement.harm == "missing" or any(one.revised for _, one in new))
    only_a_floor = all(one.bound in ("at least", "more than") or one.of_group for _, one in old)
    return later or (only_a_floor and not _replaces(old, new))


def _is_later(new: Reports, old: Reports) -> bool:
    new_time, old_time = (max(filter(None, (s.published_at for s, _ in one)), default=None) for one in (new, old))
    return bool(new_time and old_time and new_time - old_time >= SAME_TIME)
