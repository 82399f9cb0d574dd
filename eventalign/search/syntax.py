"""Reading a query's operators: "a phrase", one OR another, -excluded, and brackets. Anything else is plain words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

from resources.errors import UserError

MAX_NESTING = 20
MAX_EXCLUDED = 100
MAX_READINGS = 16
SENTENCE = 10  # the fewest words of a text that is taken for a pasted sentence
QUOTES = '"“”„＂「」『』«»'
# An operator stands apart from its neighbours. So COVID-19, -5, a 12" record and 台风“海燕”登陆 are plain words.
_TOKEN = re.compile(
    rf"""
    (?P<minus> (?<![^\s(（]) [-－] (?=[^\W\d_]|[(（{QUOTES}]) )?
    (?: (?<![^\s(（－-]) [{QUOTES}] (?P<phrase>[^{QUOTES}]+) [{QUOTES}] (?!\w)
      | (?P<open>[(（])
      | (?P<close>[)）])
      | (?P<word>[^\s()（）]+) )
    """,
    re.VERBOSE,
)
_UNSPACED_OR = re.compile(f"(?<=[\u3400-\u9fff{QUOTES}])OR(?=[\u3400-\u9fff{QUOTES}])")  # Chinese has no spaces
_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\W\u3400-\u9fff]\S*")  # most Chinese words have two characters
_PROSE = re.compile(r"[,:;.!?](?!\w)|[，：；。！？]")  # search terms are not punctuated


@dataclass(frozen=True)
class Words:
    text: str
    phrase: bool = False


@dataclass(frozen=True)
class AnyOf:
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class AllOf:
    parts: tuple[Node, ...]


type Node = Words | AnyOf | AllOf
_OR = Words("OR")


@dataclass(frozen=True)
class Expression:
    text: str  # all that is looked for, without the operators
    plain: str  # the words that a hit need not have, if it means the same
    required: tuple[Node, ...] = ()
    excluded: tuple[str, ...] = ()

    @property
    def wanted(self) -> AllOf:
        return AllOf((Words(self.plain), *self.required) if self.plain else self.required)

    def readings(self) -> list[str]:
        """The texts that choosing one side of each OR gives."""
        return _readings(self.wanted)


def parse(text: str) -> Expression:
    groups: list[tuple[bool, list[Node]]] = [(False, [])]  # the open brackets, each with whether it is excluded
    excluded: list[str] = []
    for token in _TOKEN.finditer(_UNSPACED_OR.sub(" OR ", text)):
        minus = bool(token["minus"])
        if token["open"]:
            groups.append((minus, []))
            continue
        node: Node
        if token["close"] and len(groups) > 1:
            if len(groups) > MAX_NESTING + 1:
                raise UserError(f"The search's brackets are nested more than {MAX_NESTING} deep.")
            minus, inside = groups.pop()
            node = AllOf(_joined(inside))
        else:
            node = Words(token["phrase"] or token["word"] or "", bool(token["phrase"]))
        texts = [words.text for words in leaves(node) if any(map(str.isalnum, words.text))]
        if minus:
            excluded += texts
        elif texts:
            groups[-1][1].append(node)

    nodes = _joined([node for _, inside in groups for node in inside])  # a bracket that is never closed means nothing
    plain = [node.text for node in nodes if isinstance(node, Words) and not node.phrase]
    required = tuple(node for node in nodes if not isinstance(node, Words) or node.phrase)
    if len(excluded) > MAX_EXCLUDED:
        raise UserError(f"The search excludes more than {MAX_EXCLUDED} words.")
    if excluded and not nodes:
        raise UserError("The search only excludes. Add a word to look for.")
    pasted = _is_sentence(text, " ".join(plain)) and all(isinstance(node, Words) for node in required)
    if not excluded and (pasted or not required):
        return Expression(text, text) if plain else Expression("", "")
    return Expression(" ".join(w.text for w in leaves(AllOf(nodes))), " ".join(plain), required, tuple(excluded))


def leaves(node: Node) -> Iterator[Words]:
    if isinstance(node, Words):
        yield node
    else:
        for part in node.parts:
            yield from leaves(part)


def _is_sentence(text: str, unquoted: str) -> bool:
    """Whether its quotes are a pasted sentence's own. As a phrase, a quotation would rule out the other language."""
    outside = len(_WORD.findall(unquoted))
    return outside >= SENTENCE or bool(outside and len(_WORD.findall(text)) >= SENTENCE and _PROSE.search(text))


def _joined(nodes: list[Node]) -> tuple[Node, ...]:
    """Join the two neighbours of each OR. One that lacks a neighbour is a word, as in "Portland OR"."""
    choices: list[list[Node]] = []
    rest = iter(nodes)
    for node in rest:
        if node == _OR and choices and (following := next(rest, None)):
            choices[-1].append(following)
        else:
            choices.append([node])
    joined = (AnyOf(tuple(choice)) if len(choice) > 1 else choice[0] for choice in choices)
    return tuple(part for node in joined for part in (node.parts if isinstance(node, AllOf) else [node]))


def _readings(node: Node) -> list[str]:
    if isinstance(node, Words):
        return [node.text]
    of_parts = [_readings(part) for part in node.parts]
    if isinstance(node, AnyOf):
        return [text for texts in of_parts for text in texts][:MAX_READINGS]
    return list(map(" ".join, islice(product(*of_parts), MAX_READINGS)))
