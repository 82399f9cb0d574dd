"""Mentions of names in English, and in other texts that mark names by capitals."""

import re
from dataclasses import replace

from ahocorasick_rs import AhoCorasick, MatchKind

from alignment_assets.fingerprint import lexicon
from alignment_assets.fingerprint.entities.gazetteer import FAMOUS, Candidates, Mention, Names, cached_per_names
from alignment_assets.fingerprint.entities.phrases import (
    NEVER_NAMES,
    PARTICLES,
    is_ordinary_word,
    is_prominent,
    mentions_in_run,
    read_word,
    split_run,
)
from alignment_assets.fingerprint.entities.spelling import fold, spelling
from alignment_assets.fingerprint.lexicon import word_lists
from alignment_assets.fingerprint.words import has_chinese

_CAPITAL = "A-ZÀ-ÖØ-ÞĆČĐİŁŚŞŠŽА-Я"
_LETTER = "A-Za-zÀ-ÖØ-öø-ɏА-я"
# What follows a word's capital: the rest of "U.S.", or of "O'Neil", "Ing-wen" or "St.".
_REST = (
    rf"(?:\.(?:[A-Z]\b\.?)*+|[{_LETTER}\d]*+(?:['’][{_LETTER}]{{2,}}+|['’][tT]\b"
    rf"|['’]s(?= (?:County|Hospital|Cathedral|Square))|-[a-z]{{2,6}}\b|\.(?<=(?:[SMF][tT]|Mr|Ms|Dr|Lt)\.)"
    rf"|\.(?<=(?:Mrs|Sen|Rep|Gov|Gen|Sgt|Det|Col|Rev)\.)|\.(?<=Capt\.))?)"
)
_JOINT = rf"(?:[ -]| (?:of the |of |for |and |{'|'.join(f'{particle}[ -]' for particle in sorted(PARTICLES))}){{1,2}})"
_RUN = re.compile(rf"[{_CAPITAL}](?<![{_LETTER}\d@#_].){_REST}(?:{_JOINT}[{_CAPITAL}]{_REST}){{0,15}}")
_HASHTAG = re.compile(rf"#([{_LETTER}\d_]{{2,50}})")
_CAMEL_CASE_PART = re.compile(rf"[{_CAPITAL}]{{2,}}(?![a-zß-ÿ])|[{_CAPITAL}]?[a-zß-ÿа-я]+")
_LOWER_WORD = r" (?>[a-z]{4}|(?:was|is|are|has|had|who|he|she|it|we)\b)"
_TWO_LOWER_WORDS = re.compile(f"{_LOWER_WORD}.*?{_LOWER_WORD}")
_NO_NAMES = frozenset(map(str.capitalize, NEVER_NAMES))
_DATELINE_END = re.compile(r"\.? ?(?:\(|—|–|--|- )")
_OPENERS = frozenset(".!?:|\"“‘'(—–-…>[*•")
_SIZEABLE = 50  # the weight from which a town outranks the everyday word, after "in"


def mentions(text: str, names: Names, *, english: bool) -> list[tuple[int, Mention]]:
    """Each mention with its position."""
    found: list[tuple[int, Mention]] = []
    offset = 0
    for line in text.split("\n"):
        if line:
            found += _in_line(line, offset, names, english)
        offset += len(line) + 1
    if "#" in text:
        found += [(tag.start(), mention) for tag in _HASHTAG.finditer(text) for mention in _in_hashtag(tag[1], names)]
    if automaton := _uncapitalised_aliases(names):
        lower = f" {text.lower()} "
        for _, start, end in automaton.find_matches_as_indexes(lower):
            if not lower[start - 1].isalnum() and not lower[end].isalnum():
                form = fold(lower[start:end])
                found.append((start - 1, Mention(lower[start:end], form, names.get(form))))
    return found


def in_lower_case(text: str, names: Names) -> list[Mention]:
    """Famous names written without their capital, as people do in posts."""
    return [
        found
        for word in text.split()
        if len(word) > 3 and word in names.forms and (found := _prominent_mention(word, names))
    ]


@cached_per_names
def _uncapitalised_aliases(names: Names) -> AhoCorasick | None:
    """A search for the learned names that capitals alone would not give away, such as "eBay" or "7-Eleven"."""
    texts = {text.lower() for text in names.learned_spellings if text.isascii() and not _RUN.fullmatch(text)}
    texts = {
        text for text in texts if len(text) > 2 and text not in word_lists().ordinary and fold(text) in names.forms
    }
    return AhoCorasick(sorted(texts), matchkind=MatchKind.LeftmostLongest) if texts else None


def _in_line(line: str, offset: int, names: Names, english: bool) -> list[tuple[int, Mention]]:
    # In a headline every word has a capital, so capitals do not mark names.
    headline = not _TWO_LOWER_WORDS.search(line, 0, 100) and line.count(" ") > 2 and not has_chinese(line)
    found: list[tuple[int, Mention]] = []
    last_end = -9
    for match in _RUN.finditer(line):
        run = match[0]
        if run in _NO_NAMES:
            continue
        start, end = match.span()
        before = line[start - 12 if start > 12 else 0 : start].rstrip()
        starts_sentence = not before or before[-1] in _OPENERS
        if before[-1:] == "," and start - last_end <= 3 and (home := _region_after_comma(run, names)):
            place, town = found[-1]
            if home.form in names.forms or _may_lie_in(town, home.candidates):  # but not "Jane Doe, MD"
                found[-1] = place, replace(town, home=home.candidates)
                found.append((offset + start, Mention(home.surface, home.candidates[0].key, home.candidates)))
                run, starts_sentence = run[len(home.surface) :].lstrip(" .-"), False
        parsed = mentions_in_run(run, names, starts_sentence, headline, english)
        if not parsed:
            continue
        for mention in parsed:
            if (mention.doubtful or not mention.candidates) and not mention.located:
                if before.rpartition(" ")[2].lower() in lexicon.BEFORE_A_PLACE and run.startswith(mention.surface):
                    mention = mention.as_located()
                    if not headline and mention.candidates and mention.candidates[0].weight >= _SIZEABLE:
                        mention.doubtful = False  # "a stabbing in Reading"
                elif (starts_sentence and run.isupper() and len(run) > 3 and _DATELINE_END.match(line, end)) or (
                    line[end + 1 : end + 14].partition(" ")[0] in lexicon.AFTER_A_PLACE
                    and mention is parsed[-1]
                    and mention.form not in word_lists().ordinary
                ):
                    mention = mention.as_located()
            found.append((offset + start, mention))
        if run.endswith(parsed[-1].surface):
            last_end = end
    return found


def _may_lie_in(town: Mention, home: Candidates) -> bool:
    named = town.located and (town.surface.isupper() or not town.candidates)
    return named or any(home[0].key in (entry.key, *entry.within) for entry in town.candidates)


@cached_per_names
def _region_after_comma(run: str, names: Names) -> Mention | None:
    """The region or country that opens a run which follows a name and a comma."""
    first, *rest = split_run(run, names, False)
    form = spelling(first.surface)
    candidates = names.get("," + form) or names.get(form)
    homes = tuple(entry for entry in candidates if entry.is_territory and entry.kind in ("region", "country"))
    alone = not rest or rest[0].form in NEVER_NAMES
    return Mention(first.surface, form, homes) if alone and homes and homes[0].weight >= FAMOUS else None


@cached_per_names
def _prominent_mention(word: str, names: Names) -> Mention | None:
    mention = read_word(word, names, False)
    return mention if is_prominent(mention) and word not in word_lists().ordinary else None


@cached_per_names
def _in_hashtag(tag: str, names: Names) -> tuple[Mention, ...]:
    """Listed names in #BostonMarathon and #prayforboston, or the tag itself if it looks like a name."""
    words = [word if word.isupper() else word.capitalize() for word in _CAMEL_CASE_PART.findall(tag)]
    found = [unit for unit in split_run(" ".join(words), names, False) if unit.candidates]
    if len(found) == 1 and found[0].form == fold(tag):
        found = [found[0].as_located()]
    found = [unit for unit in found if not is_ordinary_word(unit, False)]
    if found:
        return tuple(found)
    ordinary, lower = word_lists().ordinary, fold(tag)
    for size in range(len(lower) - 2, 2, -1):
        for name, rest in ((lower[:size], lower[size:]), (lower[-size:], lower[:-size])):
            if name in names.forms or name.upper() in names.forms:
                wordy = any(
                    rest[:cut] in ordinary and (rest[cut:] or "a") in ordinary for cut in range(3, len(rest) + 1)
                )
                if wordy and lower not in ordinary and (mention := _prominent_mention(name, names)):
                    return (mention,)
    plain = len(words) == 1 and tag[0].isupper() and len(lower) > 3 and lower.isalpha() and lower not in ordinary
    return (Mention(tag, lower, ()),) if plain and lower not in NEVER_NAMES else ()
