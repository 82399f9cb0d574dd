"""Large inputs from a small one: copies with shifted times, and other names and uncommon words.

python benchmarks/synthetic.py BATCHES OUTPUT --records 100000
"""

import argparse
import json
import random
import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import chain, count, islice, pairwise
from pathlib import Path
from typing import Any

from alignment_assets.vectors.rarity import rarity
from preprocessing_assets.sources.readers import read_batch
from preprocessing_assets.sources.records import Source
from resources.settings import load_settings

type Record = tuple[str, dict[str, Any]]  # with its source type
NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{3,}|(?<=#)[A-Za-z]+|(?<=@)[A-Za-z]+")
WORD = re.compile(r"[A-Za-z]+")
UNCOMMON = 0.65  # the rarity of a word that comes 30 times in a million
HAN = re.compile(r"[\u4e00-\u9fa5]")


def read_sources(folder: Path) -> list[Source]:
    """The sources of every batch in a folder, oldest first."""
    batches = sorted(path for path in folder.iterdir() if path.is_dir())
    sources = [item for batch in batches for item in read_batch(batch, load_settings()) if isinstance(item, Source)]
    return sorted(sources, key=lambda source: source.published_at or datetime.max.replace(tzinfo=UTC))


def copies(sources: list[Source], first: int = 0) -> Iterator[Record]:
    """The sources again and again. Copy 0 is the original."""
    for copy in count(first):
        chance = random.Random(copy)
        letters = "".join(chance.sample(string.ascii_lowercase, 26)) if copy else string.ascii_lowercase
        cipher = str.maketrans(string.ascii_letters, letters + letters.upper())
        swaps = {code: code + copy for code in range(0x4E00, 0x9FA5) if chance.random() < 0.2}
        for source in sources:
            parts = _around_particulars(source.tweet_topic).copy()
            parts[1::2] = [word.translate(cipher) for word in parts[1::2]]
            text = "".join(parts)
            record = {"id": f"{copy}-{source.source_id}", "text": text.translate(swaps) if HAN.search(text) else text}
            if source.published_at:
                record["created_at"] = (source.published_at + timedelta(days=97 * copy)).isoformat()
            if source.parent_source_id:
                record["in_reply_to_status_id_str"] = f"{copy}-{source.parent_source_id}"
            yield source.source_type, record


@cache
def _around_particulars(text: str) -> list[str]:
    """The text in parts, of which every second is a name or an uncommon word."""
    words = list(WORD.finditer(text))
    rare = rarity([word[0].lower() for word in words]) > UNCOMMON
    spans = (
        word.span() for word, is_rare in zip(words, rare, strict=True) if is_rare or NAME.match(text, word.start())
    )
    return [text[start:end] for start, end in pairwise([0, *chain.from_iterable(spans), len(text)])]


def viral(posts: int) -> Iterator[Record]:
    """One event: posts that share a hashtag and a place within two days, a third of them retweets."""
    chance = random.Random(0)
    facts = ["bridge", "collapse", "river", "rescue", "divers", "cars", "missing", "injured", "police", "closed"]
    filler = ["".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(20_000)]
    for number in range(posts):
        words = [*chance.sample(facts, 5), *chance.choices(filler, k=4), "in Antwerp", "#ScheldeBridge"]
        time = datetime(2030, 1, 1, tzinfo=UTC) + timedelta(days=2 * number / posts)
        record: dict[str, Any] = {"id": f"v{number}", "text": " ".join(words), "created_at": time.isoformat()}
        if number > 100 and number % 3 == 0:
            record["retweeted_status"] = {"id": f"v{chance.randrange(100)}", "text": record["text"]}
        yield "twitter", record


def write_batch(batch: Path, records: Iterable[Record]) -> Path:
    lines = defaultdict(list)
    for source_type, record in records:
        lines[source_type].append(json.dumps(record, ensure_ascii=False) + "\n")
    for source_type, rows in lines.items():
        (batch / f"{source_type}-copies").mkdir(parents=True)
        (batch / f"{source_type}-copies" / "records.bcp").write_text("".join(rows), encoding="utf-8")
    return batch


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--records", type=int, default=100_000)
    args = parser.parse_args()
    write_batch(args.output, islice(copies(read_sources(args.batches)), args.records))
