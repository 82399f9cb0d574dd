"""Grouping the records that describe the same paper. The result does not depend on their order."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from alignment_assets.fingerprint.words import simplified
from preprocessing_assets.sources.platforms.paper import key_of
from resources.mysql.database import Row

MAX_PER_TITLE = 300  # ignore titles shared by more records than this, such as "Preface": they identify no paper
Name = frozenset[str]
type Pair = tuple[Row, Row]


@dataclass(slots=True, eq=False)
class _Paper:
    records: list[Row]
    arxiv_id: str | None
    has_doi: bool


def group_papers(records: Sequence[Row]) -> dict[str, list[Row]]:
    """The records by paper id. Two arXiv ids are never one paper, though they may share a title or a DOI."""
    records = sorted(records, key=lambda record: (record.identity, record.content))
    papers = {record.record: _Paper([record], record.arxiv_id, bool(record.doi)) for record in records}

    def join(one: Row, other: Row, *, by_title: bool = False) -> None:
        small, large = sorted((papers[one.record], papers[other.record]), key=lambda paper: len(paper.records))
        if large is not small and _compatible(large, small, by_title):
            large.records += small.records
            large.arxiv_id, large.has_doi = large.arxiv_id or small.arxiv_id, large.has_doi or small.has_doi
            papers.update((record.record, large) for record in small.records)

    for key in (
        lambda record: record.arxiv_id,
        lambda record: record.identity,
        lambda record: record.doi and (record.doi, record.title_key),  # settles a DOI that several preprints claim
        lambda record: record.doi,
    ):
        for first, *others in _sharing(records, key):
            for other in others:
                join(first, other)
    for same_title in _sharing(records, lambda record: record.title_key):
        if len(same_title) <= MAX_PER_TITLE:
            for one, other in _by_same_authors(same_title):
                join(one, other, by_title=True)
    return {paper.arxiv_id or _paper_id(paper.records): paper.records for paper in dict.fromkeys(papers.values())}


def _compatible(one: _Paper, other: _Paper, by_title: bool) -> bool:
    """Two DOIs with one title are two papers, like a yearly "Editorial", unless one is a preprint of the other."""
    if one.arxiv_id or other.arxiv_id:
        return one.arxiv_id == other.arxiv_id or not (one.arxiv_id and other.arxiv_id)
    return not (by_title and one.has_doi and other.has_doi)


def _paper_id(records: list[Row]) -> str:
    return min([record.doi for record in records if record.doi] or [r.identity for r in records])


def _sharing(records: Iterable[Row], key: Callable[[Row], Hashable]) -> list[list[Row]]:
    found = defaultdict(list)
    for record in records:
        if value := key(record):
            found[value].append(record)
    return [group for group in found.values() if len(group) > 1]


def _by_same_authors(records: list[Row]) -> Iterator[Pair]:
    """Pairs in which more than half of the shorter list of authors is in the longer."""
    names = {record.record: {name for author in record.authors if (name := _name(author))} for record in records}
    by_part = defaultdict(list)
    for place, record in enumerate(records):
        for part in frozenset().union(*names[record.record]):
            if _is_full(part):
                by_part[part].append(place)
    for first, second in sorted(
        {pair for places in set(map(tuple, by_part.values())) for pair in combinations(places, 2)}
    ):
        one, other = records[first], records[second]
        if not (one.arxiv_id and other.arxiv_id):
            few, many = sorted((names[one.record], names[other.record]), key=len)
            if 2 * sum(name in many or any(_alike(name, mate) for mate in many) for name in few) > len(few):
                yield one, other


def _name(author: str) -> Name:
    return frozenset(filter(None, map(key_of, re.split(r"[\s~]+|(?<!\\)\.", simplified(author)))))


def _alike(one: Name, other: Name) -> bool:
    """A. Lovelace may be Lovelace Ada or Ada K. Lovelace, but Wei Zhang is not Wen Zhang."""
    few, many = sorted((one - other, other - one), key=len)
    return any(map(_is_full, one & other)) and all(
        any(part[0] == mate[0] and 1 in (len(part), len(mate)) for mate in many) for part in few
    )


def _is_full(part: str) -> bool:
    """Whether a part of a name is more than an initial."""
    return len(part) > 1
