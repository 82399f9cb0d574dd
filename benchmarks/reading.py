"""Tweets read and mapped per CPU second, beside bare json.loads, and peak memory as the file grows.

Usage: python benchmarks/reading.py [--megabytes 100] [--array] [--tweets FILE]
"""

import argparse
import json
import resource
import tempfile
import time
from collections.abc import Iterator
from itertools import count, cycle
from pathlib import Path
from typing import Any

from preprocessing_assets.sources.readers import read_batch
from preprocessing_assets.sources.records import Source
from resources.settings import Settings


def invented_tweet(**more: Any) -> dict[str, Any]:
    """A v1.1 tweet with the bulk of a real one, most of which is its author's profile."""
    text = "Pier 4 is shut after a crane fell &amp; blocked the road. 码头暂时关闭 #harbour @desk https://t.co/a1B2c3D4"
    url = {"url": "https://t.co/a1B2c3D4", "expanded_url": "https://port.example/crane", "indices": [80, 103]}
    entities = {"urls": [url], "hashtags": [{"text": "harbour", "indices": [65, 73]}], "user_mentions": []}
    profile = {f"profile_field_{n}": "https://img.example/a.png" if n % 2 else n for n in range(40)}
    return {
        "created_at": "Tue Mar 05 08:30:00 +0000 2024",
        "id_str": "1764931000000000000",
        "text": f"{text[:60]}…",
        "extended_tweet": {"full_text": text, "entities": entities},
        "entities": entities,
        "user": {"screen_name": "harbour_watch", **profile},
        **{f"counter_{n}": n for n in range(20)},
        **more,
    }


def lines(tweets: list[dict[str, Any]]) -> Iterator[str]:
    templates = [json.dumps(tweet | {"id_str": "<id>"}) for tweet in tweets]
    for number, template in zip(count(1765 * 10**15), cycle(templates)):
        yield template.replace("<id>", str(number))


def write(path: Path, tweets: list[dict[str, Any]], size: int, array: bool) -> int:
    """Write about `size` bytes, and return the number of tweets."""
    with path.open("w", encoding="utf-8") as file:
        written = file.write("[" * array)
        for number, line in enumerate(lines(tweets)):
            if written >= size:
                break
            written += file.write(("," if array else "\n") * bool(number) + line)
        file.write("]" * array)
    return number


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--array", action="store_true", help="one JSON array on one line")
    parser.add_argument("--tweets", type=Path, help="JSON Lines of your own to repeat, in place of invented tweets")
    options = parser.parse_args()
    plain = invented_tweet()
    tweets = [
        plain,
        invented_tweet(text="RT @desk: Pier…", retweeted_status=plain),
        invented_tweet(quoted_status=plain),
    ]
    if options.tweets:
        tweets = [json.loads(line) for line in options.tweets.read_bytes().splitlines() if line.strip()]

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "twitter").mkdir()
        total = write(root / "twitter/tweets.json", tweets, options.megabytes * 10**6, options.array)
        start, sources = time.process_time(), 0
        for number, item in enumerate(read_batch(root, Settings(home=root)), 1):
            sources += isinstance(item, Source)
            if number in (total // 10, total):
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10  # in KiB on Linux
                print(f"peak memory after {number:,} tweets: {peak} MiB")
        rate = sources / (time.process_time() - start)

    sample = [json.dumps(tweet) for tweet in tweets] * (20_000 // len(tweets) + 1)
    start = time.process_time()
    for line in sample:
        json.loads(line)
    bare = len(sample) / (time.process_time() - start)
    print(f"{sources:,} of {total:,} tweets, {options.megabytes * 10**6 // total:,} bytes each")
    print(f"read_batch {rate:,.0f}/s, json.loads alone {bare:,.0f}/s, ratio {rate / bare:.2f}")


if __name__ == "__main__":
    main()
