"""What a run of capitalised words names: "Chicago Police Chief Ann Lee" is a town and a person."""

import re

from alignment_assets.fingerprint import lexicon
from alignment_assets.fingerprint.entities.gazetteer import FAMOUS, PROMINENT, Mention, Names, cached_per_names
from alignment_assets.fingerprint.entities.spelling import fold, spelling
from alignment_assets.fingerprint.lexicon import HEADS, TITLES, word_lists
from alignment_assets.fingerprint.model import Kind

PARTICLES = lexicon.word_set("de del da do dos du la al el bin van von der")
_JOINING = PARTICLES | {"of", "the", "for", "and"}
_GLUED = re.compile(r"([A-Z][a-z]{2,})([A-Z][a-zß-ÿ]{2,})")
NEVER_NAMES = lexicon.FUNCTION_WORDS["en"] | lexicon.CALENDAR | lexicon.NOISE
_ALSO_GIVEN = lexicon.word_set("april june august will")
_ALSO_PEOPLE = lexicon.word_set("jordan chad victoria hesse uri jersey holland")
_BEFORE_OF = HEADS | {"of"}
_LONGEST = 7  # words in a listed name


@cached_per_names
def mentions_in_run(
    run: str, names: Names, starts_sentence: bool, headline: bool, english: bool
) -> tuple[Mention, ...]:
    """The mentions in a run of capitalised words."""
    found: list[Mention] = []
    for previous, phrase in _phrases(split_run(run, names, headline), starts_sentence, headline):
        plain = starts_sentence and run.startswith(phrase[0].surface)
        named = _in_phrase(phrase, previous in TITLES, headline or plain, english or not plain)
        if named and previous in lexicon.BEFORE_A_PLACE:
            named[0] = named[0].as_located()
        found += named if english or not headline else [mention for mention in named if mention.candidates]
    return tuple(found)


def _phrases(units: list[Mention], starts_sentence: bool, headline: bool) -> list[tuple[str, list[Mention]]]:
    """A run, cut at the words that are in no name and after each head. Each phrase comes with the word before it."""
    ordinary, given_names, _ = word_lists()
    phrases = []
    pending: list[Mention] = []
    previous, last = "", len(units) - 1
    for position, unit in enumerate(units):
        form = unit.form
        following = units[position + 1].form if position < last else ""
        after_given = len(pending) == 1 and pending[0].form in given_names
        if pending and form in HEADS:
            pending.append(unit)
            ends_phrase = following != "of" and following not in HEADS
        elif pending and following and (len(form) == 1 or form in _JOINING) and _goes_on(pending, form, following):
            pending.append(unit)
            continue
        else:
            ends_phrase = bool(
                (
                    form in NEVER_NAMES
                    and not is_prominent(unit)
                    and not (form in _ALSO_GIVEN and following and following not in NEVER_NAMES and not starts_sentence)
                )
                or (unit.surface.islower() and form in ordinary and form not in PARTICLES)  # "Tulsa-based"
                or (form == "justice" and not pending and following in given_names)
                or (form in TITLES and (not after_given or following in given_names) and following not in HEADS)
                or (headline and is_ordinary_word(unit, after_given or (previous in TITLES and not pending)))
                or (
                    starts_sentence
                    and not position
                    and following
                    and is_ordinary_word(unit, False)
                    and units[-1].form not in HEADS
                )
            )
            if not ends_phrase:
                pending.append(unit)
        if ends_phrase:
            if pending:
                phrases.append((previous, pending))
                pending = []
            previous = form
    if pending:
        phrases.append((previous, pending))
    return phrases


def _goes_on(phrase: list[Mention], word: str, following: str) -> bool:
    """Whether a name goes on over a small word, as in Mary J. Quill or Department of Health and Human Services."""
    if len(word) == 1:
        return len(phrase) == 1 and phrase[0].form in word_lists().given_names
    if word == "and":
        return len(phrase) > 1 and phrase[-2].form == "of" and following in word_lists().ordinary
    return word in ("of", "the") and phrase[-1].form in _BEFORE_OF


def is_ordinary_word(unit: Mention, expect_surname: bool) -> bool:
    """Whether a word is an everyday one, if its capital is left aside."""
    ordinary, given_names, surnames = word_lists()
    form = unit.form
    return form in ordinary and not (form in given_names or is_prominent(unit) or (expect_surname and form in surnames))


def is_prominent(unit: Mention) -> bool:
    return bool(unit.candidates) and unit.candidates[0].weight >= PROMINENT and not unit.doubtful


def split_run(run: str, names: Names, headline: bool) -> list[Mention]:
    """A run's words, with those that form a listed name joined."""
    words = run.replace("-", "- ").split()
    # Chinese sites often strip the space from a name.
    if len(words) == 1 and (glued := _GLUED.fullmatch(run)) and glued[1].lower() in word_lists().given_names:
        words = list(glued.groups())
    all_caps = headline and run.isupper()
    if len(words) == 1:
        return [read_word(words[0].rstrip("-"), names, all_caps)]
    forms = list(map(fold, words))
    units = []
    start, count = 0, len(words)
    while start < count:
        opens_name = forms[start] in names.first_words or " " in forms[start]
        for end in range(min(count, start + _LONGEST), start + 1, -1) if opens_name else ():
            if (form := " ".join(forms[start:end])) in names.forms:
                surface = " ".join(words[start:end]).replace("- ", "-").rstrip("-")
                units.append(Mention(surface, form, names.get(form)))
                start = end
                break
        else:
            units.append(read_word(words[start].rstrip("-"), names, all_caps))
            start += 1
    return units


@cached_per_names
def read_word(word: str, names: Names, all_caps: bool) -> Mention:
    """One word as a mention. With `all_caps`, the words around it are in capitals too."""
    ordinary, given_names, surnames = word_lists()
    form = fold(word)
    acronym = spelling(word) if word.isupper() and not (all_caps and form in ordinary and "." not in word) else form
    if acronym != form and acronym in names.forms:
        return Mention(word, acronym, names.get(acronym))
    candidates = names.get(form) or (names.get(form.upper()) if len(form) == 3 and form not in ordinary else ())
    if not candidates:
        return Mention(word, form, ())
    top = candidates[0]
    if form in lexicon.STOP_WORDS or form in NEVER_NAMES or form in _ALSO_PEOPLE:
        doubtful = True
    elif form in ordinary:
        doubtful = top.weight < FAMOUS * 10 or top.kind == "region"
    else:
        doubtful = top.weight < PROMINENT or (form in given_names and top.weight < FAMOUS and form not in surnames)
    return Mention(word, form, candidates, doubtful=doubtful)


def _in_phrase(units: list[Mention], titled: bool, forced_capital: bool, english: bool) -> list[Mention]:
    """The mentions in one phrase. With `forced_capital`, the first opens a sentence or is in a headline."""
    ordinary, given_names, surnames = word_lists()
    while units and (units[-1].form in PARTICLES or units[-1].form in ("of", "the") or len(units[-1].form) < 2):
        units = units[:-1]
    while units and units[0].form in PARTICLES and units[0].surface.islower() and units[0].form != "al":
        units = units[1:]
    if not units:
        return []
    first, last = units[0], units[-1]
    if len(units) == 1:
        known = first.candidates and first.candidates[0].kind in ("person", "organisation")
        if titled and not known and (first.form in surnames or not (first.form in ordinary or is_prominent(first))):
            return [Mention(first.surface, first.form, (), "person")]
        if first.candidates:
            return [first]
        if first.form in ordinary or first.form in lexicon.STOP_WORDS:
            return (
                [Mention(first.surface, first.form, (), doubtful=True)]
                if first.form in surnames and not forced_capital
                else []
            )
        if forced_capital and lexicon.is_dictionary_word(first.form) and not first.surface.isupper():
            return []
        if not english or len(first.form) < 3 or not first.form.replace(" ", "").isalpha():
            return []
        is_acronym = first.surface.isupper() and len(first.form) < 6
        return [Mention(first.surface, first.form, (), "organisation") if is_acronym else first]
    forms = [unit.form for unit in units]
    head = forms[forms.index("of") - 1] if "of" in forms else last.form
    personal = first.form in given_names and (not is_prominent(first) or last.form in surnames)
    if head in HEADS and not (personal and len(units) == 2 and head in ("hill", "park", "lane", "church", "parish")):
        if head in lexicon.CIVIC_HEADS:
            inner = [unit.as_located() for unit in units if unit.candidates and not is_ordinary_word(unit, False)]
            if head in ("university", "college"):  # Howard University is named after a person
                inner = [unit for unit in inner if is_prominent(unit) or unit.form not in surnames]
        else:
            inner = [unit for unit in units if is_prominent(unit) and head not in lexicon.PLACE_HEADS]
        if head in lexicon.OWN_HEADS and len(units) == 2 and inner:
            return inner
        return [*inner[:1], _joined(units, "place" if head in lexicon.PLACE_HEADS else "organisation")]
    personal &= not (forced_capital and first.form in ordinary and last.form not in surnames)  # "Grant Money Runs Out"
    if (personal or (titled and not is_prominent(first))) and len(units) <= 4 and " " not in "".join(forms):
        while len(units) > 2 and units[-1].form in ordinary and units[-1].form not in surnames:
            units = units[:-1]
        return [_joined(units, "person")]
    for position, unit in enumerate(units):
        if is_prominent(unit) or (unit.candidates and " " in unit.form):
            if position and unit.form in surnames and units[position - 1].form not in ordinary:
                break
            before = _in_phrase(units[:position], titled, forced_capital, english)
            return [*before, unit, *_in_phrase(units[position + 1 :], False, False, english)]
    if first.candidates and first.form not in ordinary and units[1].form in lexicon.AFTER_A_PLACE:
        return [first.as_located()]
    if forced_capital and all(map(lexicon.is_dictionary_word, forms)):
        return []
    return [_joined(units, "person" if last.form in surnames and first.form not in ordinary else "name")]


def _joined(units: list[Mention], kind: Kind) -> Mention:
    surface, forms = "", []
    for unit in units:
        # A word in lower case that joins no others came after a hyphen: Lai Cheng-en.
        surface += ("-" if unit.surface.islower() and unit.form not in _JOINING else " ") + unit.surface
        if kind != "person" or len(unit.form) > 1:  # the same person with and without a middle initial
            forms.append(unit.form)
    return Mention(surface[1:], " ".join(forms).lower(), (), kind)
