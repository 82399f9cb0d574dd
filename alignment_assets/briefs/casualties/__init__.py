"""Reading the numbers of dead, injured and missing from a text."""

import re
from itertools import chain, islice

from alignment_assets.briefs.casualties.statements import Statement
from alignment_assets.briefs.model import Harm
from alignment_assets.briefs.sentences import MONTH, sentences
from alignment_assets.fingerprint.words import has_chinese, simplified

OPENING = 6  # sentences. A report gives its toll early, and further down it recalls other incidents
MAX_SENTENCE = 600  # characters that are read of each
_CUE = re.compile(
    r"dead|death|die|kill|toll|fatal|lives|slain|drown|perish|injur|wound|hurt|casualt|missing|accounted|[死亡伤傷难難失丧喪牺犧殉害落]"
)
_YEAR = re.compile(rf"(?:\b(?:in|of|the|an?|{MONTH})|\d ?,) ((?:19|20)\d\d)\b(?! people| dead)|(\d{{4}}) ?年")


def stated_figures(text: str, year: int | None) -> list[Statement]:
    """At most one statement of each harm: the first, unless a later one counts everybody. `year` is the event's."""
    if not _CUE.search(text.lower()):
        return []
    from alignment_assets.briefs.casualties import chinese, english  # their patterns are slow to compile

    found: dict[Harm, Statement] = {}
    of_animals = False
    for sentence in islice(sentences(text), OPENING):
        plain = simplified(sentence[:MAX_SENTENCE]).lower()
        of_animals = of_animals or bool(english.ANIMALS.search(plain))
        if not _CUE.search(plain) or any(int(a or b) != year for a, b in _YEAR.findall(plain) if year or found):
            continue
        in_chinese = chinese.statements(plain) if has_chinese(plain) else ()
        for statement in chain(in_chinese, english.statements(plain, of_animals=of_animals)):
            known = found.get(statement.harm)
            if not known or _says_more(statement, known):
                found[statement.harm] = statement._replace(quote=sentence[:MAX_SENTENCE])
    return list(found.values())


def _says_more(statement: Statement, earlier: Statement) -> bool:
    """Whether it counts everybody where the earlier one counted a group, or says that some are missing after all."""
    if earlier.harm == "missing" and not earlier.value:
        return statement.value > 0
    return earlier.of_group and not statement.of_group and statement.value >= earlier.value
