"""Picture search in English and Chinese, and its speed, beside bare OpenCLIP.

Usage: python benchmarks/pictures.py BATCH QUERIES

BATCH has still images, and NAME.labels.tsv beside it gives its records' events. QUERIES is a table with the columns
word, English and Chinese. A query's right answers are the pictures of the event whose texts have its word most often.
pictures.queries.tsv is such a table, model-labelled, for tweets of MediaEval's image verification corpus.
"""

import argparse
import csv
import random
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import open_clip
import psutil
import pymupdf
import sqlalchemy as sa
import torch
from PIL import Image, ImageDraw, ImageOps

from alignment_assets.training.labelled import read_labels
from alignment_assets.vectors.pictures import represent_pictures
from eventalign.orchestration.runs import ingest
from eventalign.search.query import MAX_HITS
from eventalign.search.search import Query, search
from resources.home import open_home
from resources.models.image import BATCH, DEFAULT_MODEL, image_encoder
from resources.mysql.database import chunks
from resources.mysql.schema import T_Picture, T_Source
from resources.settings import Settings

LANGUAGES = ("English", "Chinese")
COSINES = (0.92, 0.95, 0.98)


class Bare:
    """OpenCLIP as its README uses it, with the same image weights and their own text tower."""

    def __init__(self):
        self.model, self.preprocess = open_clip.create_model_from_pretrained(f"hf-hub:{DEFAULT_MODEL}")
        self.tokenize = open_clip.get_tokenizer(f"hf-hub:{DEFAULT_MODEL}")
        self.model.eval()

    @torch.inference_mode()
    def index(self, files):
        batches = (torch.stack([self.preprocess(Image.open(file)) for file in part]) for part in chunks(files, BATCH))
        self.files = files
        self.vectors = torch.cat([self.model.encode_image(batch, normalize=True) for batch in batches])

    @torch.inference_mode()
    def search(self, text):
        cosines = self.vectors @ self.model.encode_text(self.tokenize([text]), normalize=True)[0]
        return [self.files[index] for index in cosines.argsort(descending=True)]


def cpu_seconds(work):
    """Of this process and its children, after one run to warm up."""

    def clock():
        children = psutil.Process().children(recursive=True)
        return time.process_time() + sum(sum(child.cpu_times()[:4]) for child in children)

    work()
    start = clock()
    work()
    return clock() - start


def quality(rank, questions):
    """How often the first picture is right, and the mean average precision."""
    scores = []
    for text, answers in questions:
        right = np.array([file in answers for file in rank(text)])
        precisions = right.cumsum() / np.arange(1, len(right) + 1)
        scores.append((right[:1].any(), precisions[right].sum() / len(answers)))
    return np.mean(scores, axis=0)


def screenshot(text):
    page = pymupdf.open().new_page(width=400, height=300)
    page.insert_htmlbox((15, 15, 385, 285), f"{text} " * 6, css="* {font-size: 22px}")
    return page.get_pixmap().pil_image()


def chart(seed):
    rng, image = random.Random(seed), Image.new("RGB", (500, 400), "white")
    pen = ImageDraw.Draw(image)
    pen.line([(40, 20), (40, 360), (480, 360)], "black")
    for bar in range(8):
        pen.rectangle((55 + bar * 52, rng.randint(30, 340), 95 + bar * 52, 360), "steelblue")
        pen.text((60 + bar * 52, 368), str(2000 + seed + bar), "black")
    return image


def likeness(events, queries):
    """Whether a cosine could tell copies of a picture from unrelated pictures."""
    encode, photos = image_encoder(DEFAULT_MODEL), [Image.open(file).convert("RGB") for file in events]
    vectors = encode(photos)
    apart = [[first.isdisjoint(second) for second in events.values()] for first in events.values()]
    cosines = {
        "a picture and its mirror image": np.vecdot(vectors, encode([ImageOps.mirror(photo) for photo in photos])),
        "a picture and its crop by 10%": np.vecdot(
            vectors, encode([photo.crop((photo.width // 10, photo.height // 10, *photo.size)) for photo in photos])
        ),
        "pictures of different events": (vectors @ vectors.T)[np.triu(apart)],
    }
    drawn = {f"screenshots of {name}": [screenshot(query[name]) for query in queries] for name in LANGUAGES}
    for name, images in (drawn | {"bar charts": [chart(seed) for seed in range(20)]}).items():
        vectors = encode(images)
        cosines[f"unrelated {name}"] = (vectors @ vectors.T)[np.triu_indices(len(images), 1)]
    print(f"\n{'share of pairs with a cosine of at least':42}", *COSINES, "highest")
    for name, values in cosines.items():
        print(f"{name:42}", *(f"{np.mean(values >= cosine):.2f}" for cosine in COSINES), f"{values.max():.3f}")


def measure(home, batch, queries):
    [outcome] = ingest(home, [batch])
    assert outcome.failure is None, outcome.failure
    labels = read_labels(batch.with_name(f"{batch.name}.labels.tsv"))
    sources = T_Source.c["original_id", "tweet_topic"]
    rows = home.db.all(
        sa.select(*T_Picture.c["id", "path"], *sources).join(T_Source, T_Source.c.source_id == T_Picture.c.source_id)
    )
    files = {row.id: Path(home.archive.root, row.path) for row in rows}
    events = {file: set() for file in files.values()}
    for row in rows:
        events[files[row.id]].add(labels.get(row.original_id, row.original_id))

    def answers(word):
        telling = (row for row in rows if word in row.tweet_topic.lower() and row.original_id in labels)
        [(event, _)] = Counter(labels[row.original_id] for row in telling).most_common(1)
        return {file for file in events if event in events[file]}

    def embed():
        with home.db.write() as connection:
            connection.execute(T_Picture.update().values(vector=None))
        represent_pictures(home.db, home.archive, home.vectors, home.image_model, home.settings, batch.name)

    def ours(text, limit=MAX_HITS):
        """A file that many records share counts once."""
        hits = search(home, Query(text, "pictures", limit=limit))
        return list(dict.fromkeys(files[hit.picture_id] for hit in hits))

    bare, rng, texts = Bare(), random.Random(0), [query[name] for query in queries for name in LANGUAGES]
    print(f"{len(events)} files in {len(rows)} places, {len(queries)} queries in each language\n")
    print(f"{'':12}{'files per CPU s':>16}{'CPU ms a query':>16}")
    for name, index, find in (
        ("eventalign", embed, lambda: [ours(text, 10) for text in texts]),
        ("OpenCLIP", lambda: bare.index(list(events)), lambda: [bare.search(text) for text in texts]),
    ):
        print(f"{name:12}{len(events) / cpu_seconds(index):16.1f}{1000 * cpu_seconds(find) / len(texts):16.0f}")

    print(f"\n{'':12}{'':10}{'first right':>12}{'MAP':>6}")
    rankers = {"eventalign": ours, "OpenCLIP": bare.search, "chance": lambda _: rng.sample(list(events), len(events))}
    for name, rank in rankers.items():
        for language in LANGUAGES:
            questions = [(query[language], answers(query["word"].lower())) for query in queries]
            first, mean = quality(rank, questions * (100 if name == "chance" else 1))
            print(f"{name:12}{language:10}{first:12.2f}{mean:6.2f}")
    likeness(events, queries)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("batch", type=Path)
    parser.add_argument("queries", type=Path)
    args = parser.parse_args()
    with args.queries.open(encoding="utf-8") as table:
        queries = list(csv.DictReader(table, delimiter="\t"))
    with TemporaryDirectory() as folder, open_home(Settings(home=Path(folder))) as home:
        measure(home, args.batch.resolve(), queries)


if __name__ == "__main__":
    main()
