"""What a sentence says of the dead, injured or missing."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from alignment_assets.briefs.model import Bound, Harm

HARMS: tuple[Harm, ...] = ("dead", "injured", "missing", "casualties")


class Statement(NamedTuple):
    harm: Harm
    value: int
    bound: Bound = "exactly"
    of_group: bool = False  # it counts children, say, or the badly hurt, who may be only some of all
    revised: bool = False  # it corrects an earlier figure
    quote: str = ""


def in_order(
    patterns: Iterable[re.Pattern[str]], sentence: str, is_figure: Callable[[re.Match[str], str], bool]
) -> Iterator[re.Match[str]]:
    """The figures from left to right, without overlaps, so that "3人死亡5人受伤" does not give 死亡5人.

    `is_figure` gets a match and the text between it and the figure before.
    """
    end = 0
    for match in sorted((m for p in patterns for m in p.finditer(sentence)), key=lambda m: (m.start(), -m.end())):
        if match.start() >= end and is_figure(match, sentence[end : match.start()]):
            end = match.end()
            yield match


def nobody(harm: Harm) -> list[Statement]:
    """To say "no casualties" is to say that nobody died and nobody was hurt."""
    return [Statement("dead", 0), Statement("injured", 0)] if harm == "casualties" else [Statement(harm, 0)]
