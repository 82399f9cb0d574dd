"""The fingerprint of a text: when, where, who, and in what voice."""

import re
from datetime import date
from operator import itemgetter

import rjieba

from alignment_assets.fingerprint.dates import dates
from alignment_assets.fingerprint.entities import chinese, english
from alignment_assets.fingerprint.entities.bodies import with_countries
from alignment_assets.fingerprint.entities.brackets import with_translations
from alignment_assets.fingerprint.entities.gazetteer import Names
from alignment_assets.fingerprint.entities.resolution import resolve
from alignment_assets.fingerprint.language import keywords, language
from alignment_assets.fingerprint.model import Fingerprint
from alignment_assets.fingerprint.voice import voice
from alignment_assets.fingerprint.words import HAN, simplified, words
from resources.settings import SOCIAL, SourceType

__all__ = ["FINGERPRINT_VERSION", "Names", "fingerprint"]

FINGERPRINT_VERSION = 4  # raise it when the rules or tables change, so that stored fingerprints are made again
NAME_CHARACTERS = 3_000  # read for names and dates: an article's subject comes at its top
LEAD_CHARACTERS = 600  # read for language, keywords and voice
_SURROGATE = re.compile("[\ud800-\udfff]")


def fingerprint(
    text: str, *, published: date | None, source_type: SourceType, relation: str | None, names: Names
) -> Fingerprint:
    """`text` is the title, a newline and the body. `published` is the local day of publication."""
    text = text[:NAME_CHARACTERS]
    tagged: chinese.Tagged = []
    traditional = False
    if not text.isascii():
        text = _SURROGATE.sub(" ", text).replace("\xa0", " ")
        if HAN.search(text):
            original, text = text, simplified(text)
            traditional = text[:100] != original[:100]
            tagged = rjieba.tag(text)
    lead = words(text[:LEAD_CHARACTERS])
    code = language(text[:LEAD_CHARACTERS], lead)
    found = english.mentions(text, names, english=code in ("en", "zh"))
    if tagged:
        found += chinese.mentions(text, tagged, names)
    found.sort(key=itemgetter(0))
    mentions = with_countries(found, traditional=traditional)
    if source_type in SOCIAL:
        mentions += english.in_lower_case(text, names)
    entities = resolve(mentions) if mentions else []
    if tagged and ("(" in text or "（" in text):
        entities = with_translations(text, entities, names)
    return Fingerprint(
        code,
        dates(text, published, chinese=bool(tagged)),
        entities,
        keywords(lead, tagged),
        voice(text, lead, source_type, relation, named=bool(entities)),
    )
