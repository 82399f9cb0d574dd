"""A name that a text gives in both languages, one of them in brackets: 高通（Qualcomm）."""

import re
from itertools import takewhile

from alignment_assets.fingerprint.entities.gazetteer import Names, dominant
from alignment_assets.fingerprint.entities.spelling import key_of, spelling
from alignment_assets.fingerprint.lexicon import word_lists, word_set
from alignment_assets.fingerprint.model import Entity
from alignment_assets.fingerprint.words import jieba

_CHINESE, _ENGLISH = r"[\u4e00-\u9fff·•‧・]", r"[A-Z][A-Za-zÀ-ÿ .&'’-]{1,60}"
_ENGLISH_INSIDE = re.compile(rf"[（(] ?({_ENGLISH})[）),，]")
_CHINESE_BEFORE = re.compile(rf"({_CHINESE}{{2,}})[”」》]? ?$")
_CHINESE_INSIDE = re.compile(rf"(?<=[a-z.]) ?[（(]({_CHINESE}{{2,20}})[）)]")
_FUNCTION_TAGS = "cdfmpqruv"  # the first letters of jieba's word classes that no name is made of
_TRADES = word_set("公司 集团 科技 电子 汽车 能源 航空 航运 制药 生物 银行 控股")


def with_translations(text: str, entities: list[Entity], names: Names) -> list[Entity]:
    """The entities, and for each such pair a Chinese one whose `written` is the key of the English one."""
    by_key = {entity.key: entity for entity in entities}
    english = [entity for entity in entities if not entity.is_place and entity.key.isascii()]
    pairs = []
    for match in _ENGLISH_INSIDE.finditer(text):
        if before := _CHINESE_BEFORE.search(text[max(match.start() - 24, 0) : match.start()]):
            name = match[1].strip()
            keys = {key_of(name), *(entry.key for entry in names.get(spelling(name)))}
            other = next((entity for entity in english if entity.key in keys or entity.name == name), None)
            pairs.append((_last_name_in(before[1], entities), other))
    for match in _CHINESE_INSIDE.finditer(text):
        other = max((e for e in english if text.endswith(e.name, 0, match.start())), key=_length, default=None)
        name = match[1]
        # An English text puts nothing but a translation in such brackets. A Chinese one also puts remarks there.
        in_english = text[max(match.start() - 40, 0) : match.start()].isascii() and match.start() > 0
        pairs.append((name if in_english or _last_name_in(name, entities) == name else "", other))
    for name, other in pairs:
        listed = dominant(names.get(spelling(name)))
        if name and other and not other.name.isupper() and not (listed and listed.kind != "name"):
            own = by_key.get(key_of(name)) or Entity(key_of(name), name, other.kind, None, text.count(name))
            if not own.is_place and name not in word_lists().ordinary:
                by_key[own.key] = own._replace(written=(other.key,))
    return list(by_key.values())


def _length(entity: Entity) -> int:
    return len(entity.name)


def _last_name_in(text: str, entities: list[Entity]) -> str:
    """The name with which a Chinese text ends: one found already, or a word that no dictionary has."""
    if found := max((e for e in entities if text.endswith(e.name)), key=_length, default=None):
        return found.name
    tagged = jieba().tag(text)
    trade = tagged.pop()[0] if len(tagged) > 1 and tagged[-1][0] in _TRADES else ""
    # jieba leaves a new name whole, or falls back on its single characters.
    singles = takewhile(lambda pair: len(pair[0]) == 1 and pair[1][0] not in _FUNCTION_TAGS, reversed(tagged))
    word = "".join(character for character, _ in singles)[::-1] or tagged[-1][0]
    return word + trade if 2 <= len(word) <= 6 and len(jieba().cut(word, False)) > 1 else ""
