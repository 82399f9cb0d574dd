"""Whether a source matches a watch's query. Each word counts as written, as a name, or in translation."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from alignment_assets.fingerprint.analysis import NAME_CHARACTERS
from alignment_assets.fingerprint.entities.gazetteer import Names, dominant
from alignment_assets.fingerprint.entities.spelling import spelling
from alignment_assets.fingerprint.lexicon import FUNCTION_WORDS, word_lists
from alignment_assets.fingerprint.model import Entity
from alignment_assets.fingerprint.words import HAN, words
from eventalign.search.keywords.fields import terms
from eventalign.search.syntax import AnyOf, Node, Words, leaves, parse
from eventalign.watches.translating import translate
from resources.models.text import TextModel

type Translations = Mapping[str, Sequence[str]]
type _Test = Callable[[Text], bool]

LONGEST_NAME = 4  # in words
_FILLERS = FUNCTION_WORDS["en"] | set("的了在和与及")


class Text(NamedTuple):
    """What a query sees of a source. It is the opening, where an article says what it is about."""

    terms: str
    entities: set[str]  # their keys, and those of the regions and countries that its places lie in

    @classmethod
    def of(cls, text: str, entities: Iterable[Entity]) -> Text:
        keys = {key for entity in entities for key in (entity.key, *entity.within)}
        return cls(_as_terms(text[:NAME_CHARACTERS]), keys)


class _Term(NamedTuple):
    """A word or phrase that a source must have, in one of its forms."""

    spellings: set[str]
    entities: set[str]

    def is_in(self, text: Text) -> bool:
        return not self.entities.isdisjoint(text.entities) or any(map(text.terms.__contains__, self.spellings))


class Matcher:
    def __init__(self, query: str, translations: Translations, names: Names) -> None:
        expression, self._translations, self._names = parse(query), translations, names
        self._is_wanted = self._test(expression.wanted)
        self._is_excluded = _combined(any, [self._test(Words(unwanted)) for unwanted in expression.excluded])

    def matches(self, text: Text) -> bool:
        return self._is_wanted(text) and not self._is_excluded(text)

    def _test(self, node: Node) -> _Test:
        if isinstance(node, Words):
            return _combined(all, [term.is_in for term in self._make_terms(node)])
        return _combined(any if isinstance(node, AnyOf) else all, list(map(self._test, node.parts)))

    def _make_terms(self, leaf: Words) -> list[_Term]:
        return [
            _Term(
                {_as_terms(own), *(_as_terms(other) for run in runs for other in self._translations.get(run, ()))},
                {key for run in runs for key in _entity_keys(run, leaf, self._names)},
            )
            for own, runs in _needed(leaf)
        ]


def _combined(quantifier: Callable[[Iterable[bool]], bool], tests: Sequence[_Test]) -> _Test:
    return tests[0] if len(tests) == 1 else lambda text: quantifier(test(text) for test in tests)


def translate_query(query: str, model: TextModel, names: Names) -> dict[str, list[str]]:
    """The translations of its words and pairs of words. A word that has none is listed too, unless it is a name."""
    expression, found = parse(query), dict[str, list[str]]()
    for leaf in (*leaves(expression.wanted), *map(Words, expression.excluded)):
        for own, runs in _needed(leaf):
            is_name = any(_entity_keys(run, leaf, names) for run in runs if run != own) or (
                _entity_keys(own, leaf, names) and own not in word_lists().ordinary
            )
            # The model takes a name for its neighbours, as Iran for Iraq. A lone word in quotes is meant as written.
            if is_name or not any(map(str.isalpha, own)) or (leaf.phrase and len(words(own)) == 1):
                continue
            for run in runs:
                if run not in found and (run == own or len(words(run)) == 2):
                    translations = translate(model, run, words(run))
                    found |= {run: translations} if translations or run == own else {}
    return found


def _needed(leaf: Words) -> Iterator[tuple[str, list[str]]]:
    """Each word that must be found, with the runs of words that it is part of, such as a name. A phrase is one word."""
    tokens = words(leaf.text)
    if leaf.phrase:
        yield _joined(tokens), [_joined(tokens)]
        return
    telling = [n for n, word in enumerate(tokens) if word not in _FILLERS or _is_acronym(word, leaf)]
    for position in telling or range(len(tokens)):
        starts = range(max(position - LONGEST_NAME + 1, 0), position + 1)
        ends = ((a, b) for a in starts for b in range(position + 1, min(a + LONGEST_NAME, len(tokens)) + 1))
        yield tokens[position], [_joined(tokens[start:end]) for start, end in ends]


def _entity_keys(run: str, leaf: Words, names: Names) -> set[str]:
    candidates = names.get(spelling(run.upper() if _is_acronym(run, leaf) else run))
    likeliest = dominant(candidates)
    return {likeliest.key} if likeliest else {entry.key for entry in candidates}


def _is_acronym(word: str, leaf: Words) -> bool:
    return len(word) > 1 and word.isascii() and word.upper() in leaf.text


def _joined(tokens: Sequence[str]) -> str:
    return ("" if all(map(HAN.search, tokens)) else " ").join(tokens)


def _as_terms(text: str) -> str:
    """Search's terms, between spaces, so that only whole terms are found in one another."""
    return f" {' '.join(terms(text))} "
