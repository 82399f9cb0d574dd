"""Search's recall beside BM25 and vectors alone, its latency, and embedding speed beside sentence-transformers.

Usage: python benchmarks/search.py recall CORPORA [--articles 250] [--seed 0]
       python benchmarks/search.py embedding CORPORA [--passages 400]
       python benchmarks/search.py latency HOME [--queries 60]

CORPORA is a folder of batches. NAME.labels.tsv beside a batch pairs its Chinese and English articles.
"""

import argparse
import json
import random
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
import sqlalchemy as sa
import tantivy
from semantic_text_splitter import TextSplitter

from alignment_assets.fingerprint.words import HAN, words
from alignment_assets.training.labelled import read_labels
from eventalign.maintenance.reindex import disown_vectors, fill_gaps, reindex
from eventalign.orchestration.runs import ingest
from eventalign.search.background import catch_up
from eventalign.search.indexing import count_waiting
from eventalign.search.keywords.fields import ANALYZER
from eventalign.search.keywords.index import refresh_keywords
from eventalign.search.passages import cut
from eventalign.search.search import Query, search, warm_up
from preprocessing_assets.sources.readers import read_batch
from preprocessing_assets.sources.records import Source
from preprocessing_assets.sources.versions import delete_rows
from resources.home import Home, open_home
from resources.models.text import model_folder
from resources.models.transformer import transformer
from resources.mysql.database import chunks, insert
from resources.mysql.schema import T_Entity_Bind, T_Mention, T_Source, T_Vector_Space
from resources.mysql.search_schema import T_Passage, T_Split
from resources.settings import Settings, load_settings
from resources.stamps import stamp

CHARACTERS = 2500  # of each article, which keeps the run short
LEAD = 150


class Article(NamedTuple):
    corpus: str
    title: str
    body: str
    event: str | None
    chinese: bool


class Question(NamedTuple):
    task: str
    text: str
    answers: set[int]
    own: int | None = None  # the article that the words were taken from, which does not count


def read_articles(corpora: Path, settings: Settings, each: int, seed: int) -> list[Article]:
    articles = []
    for folder in sorted(path for path in corpora.iterdir() if path.is_dir()):
        table = folder.with_name(f"{folder.name}.labels.tsv")
        labels = read_labels(table) if table.exists() else {}
        found = [
            Article(folder.name, source.title or "", body, labels.get(source.original_id), bool(HAN.search(body)))
            for source in read_batch(folder, settings)
            if isinstance(source, Source) and source.source_type == "news"
            if len(body := source.tweet_topic.replace(source.title or "\0", "").strip()[:CHARACTERS]) > 100
        ]
        articles += random.Random(seed).sample(found, min(each, len(found)))
    return articles


def questions(articles: list[Article]) -> Iterator[Question]:
    for number, article in enumerate(articles):
        if article.title:
            yield Question("title finds its article", article.title, {number})
        fellows = (
            n for n, other in enumerate(articles) if (other.corpus, other.event) == (article.corpus, article.event)
        )
        if article.event and (answers := {n for n in fellows if articles[n].chinese != article.chinese}):
            task = "Chinese lead finds the English" if article.chinese else "English lead finds the Chinese"
            yield Question(task, article.body.partition("\n")[0][:LEAD], answers, number)


def bm25_alone(articles: list[Article]) -> Callable[[str], list[int]]:
    """Whole articles, with English stemmed and Chinese segmented."""
    builder = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="words")
    schema = builder.add_integer_field("number", stored=True).build()
    index = tantivy.Index(schema)
    index.register_tokenizer("words", ANALYZER)
    with index.writer(num_threads=1) as writer:
        for number, article in enumerate(articles):
            writer.add_document(tantivy.Document(text=" ".join(words(article.body)), number=number))
    index.reload()
    searcher = index.searcher()

    def rank(text: str) -> list[int]:
        terms = [tantivy.Query.term_query(schema, "text", term) for term in ANALYZER.analyze(" ".join(words(text)))]
        query = tantivy.Query.boolean_query([(tantivy.Occur.Should, term) for term in terms])
        return [searcher.doc(address)["number"][0] for _, address in searcher.search(query, 11).hits]

    return rank


def vectors_alone(home: Home, numbers: dict[str, int]) -> Callable[[str], list[int]]:
    """Each article's nearest passage."""
    rows = home.db.all(sa.select(*T_Passage.c["source_id", "vector"]))
    vectors = np.array([np.frombuffer(row.vector, np.float16) for row in rows], np.float32)

    def rank(text: str) -> list[int]:
        order = np.argsort(-(vectors @ transformer(home.settings.text_model).encode([text])[0]))
        return list(dict.fromkeys(numbers[rows[row].source_id] for row in order[:500]))[:11]

    return rank


def recall(folder: Path, options: argparse.Namespace) -> None:
    settings = load_settings(folder / "home")
    articles = read_articles(options.path, settings, options.articles, options.seed)
    asked = list(questions(articles))
    (folder / "batch/news").mkdir(parents=True)
    records = (json.dumps({"id": str(number), "text": article.body}) for number, article in enumerate(articles))
    (folder / "batch/news/articles.bcp").write_text("\n".join(records))
    found: defaultdict[str, defaultdict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))

    def score(system: str, rank: Callable[[str], list[int]]) -> None:
        for question in asked:
            first = [number for number in rank(question.text) if number != question.own][:10]
            found[question.task][system].append(not question.answers.isdisjoint(first))

    def product(text: str) -> list[int]:
        return [numbers[hit.source_id] for hit in search(home, Query(text, limit=11))]

    with open_home(settings) as home:
        ingest(home, [folder / "batch"])
        numbers = {row[0]: int(row[1]) for row in home.db.all(sa.select(*T_Source.c["source_id", "original_id"]))}
        score("BM25", bm25_alone(articles))
        warm_up(home)
        score("search before `index`", product)
        while catch_up(home):
            pass
        warm_up(home)
        score("vectors", vectors_alone(home, numbers))
        score("search", product)
    print(f"recall@10 among {len(articles):,} articles")
    for task, systems in found.items():
        figures = ", ".join(f"{system} {np.mean(hits):.3f}" for system, hits in systems.items())
        print(f"{task} ({len(systems['search'])}): {figures}")


def embedding(folder: Path, options: argparse.Namespace) -> None:
    from sentence_transformers import SentenceTransformer

    settings = load_settings(folder)
    ours, theirs = transformer(settings.text_model), SentenceTransformer(str(model_folder(settings.text_model)))
    spans = (span for a in read_articles(options.path, settings, 50, 0) for span in cut(a.body, None, ours.splitter))
    texts = random.Random(0).sample(every := [span.text for span in spans], min(options.passages, len(every)))
    vectors, rates = [], []
    for name, encode in (("eventalign", ours.encode), ("sentence-transformers", theirs.encode)):
        encode(texts[:8])
        wall, cpu = time.perf_counter(), time.process_time()
        vectors.append(encode(texts))
        rates.append(len(texts) / (time.perf_counter() - wall))
        print(f"{name}: {rates[-1]:.1f} passages a second, {len(texts) / (time.process_time() - cpu):.1f} a CPU second")
    cosines = (vectors[0] * vectors[1]).sum(axis=1) / np.linalg.norm(vectors[1], axis=1)
    print(
        f"{rates[0] / rates[1]:.1f} times as fast; cosine {cosines.mean():.3f} on average, {cosines.min():.3f} at least"
    )


def stand_in_vectors(home: Home) -> None:
    """Embedding a large home takes long, so each passage gets a blend of a few real vectors, with noise."""
    rng, splitter = np.random.default_rng(0), TextSplitter(450, 75)
    texts = home.db.all(sa.select(*T_Source.c["source_id", "tweet_topic"]))
    real = transformer(home.text_model.name).encode([row.tweet_topic for row in random.Random(0).choices(texts, k=500)])
    for sources in chunks(texts):
        spans = {source_id: list(cut(text, None, splitter)) for source_id, text in sources}
        rows = [span._asdict() | {"source_id": source_id} for source_id in spans for span in spans[source_id]]
        blends = sum(weight * rng.choice(real, len(rows)) for weight in (1, 0.5, 0.3))
        blends += rng.normal(0, 0.5 * real.shape[1] ** -0.5, (len(rows), real.shape[1]))
        vectors = (blends / np.linalg.norm(blends, axis=1, keepdims=True)).astype(np.float16)
        done = {"model": stamp(home.text_model.name), "embedded": 1}
        with home.db.write() as connection:
            for table in (T_Passage, T_Split):
                delete_rows(connection, table, list(spans))
            insert(connection, T_Passage, (row | {"vector": v.tobytes()} for row, v in zip(rows, vectors, strict=True)))
            insert(connection, T_Split, (done | {"source_id": i, "passages": len(spans[i])} for i in spans))
    fill_gaps(home)


def wait_for_indexes(home: Home) -> None:
    """Left alone, a server builds the index of a shard some minutes after its last write."""
    client = home.vectors.connect().client
    prefixes = tuple(row.prefix for row in home.db.all(sa.select(T_Vector_Space)))
    for shard in (name for name in client.list_collections() if name.startswith(prefixes)):
        client.flush(shard)
        while (index := client.describe_index(shard, "vector"))["indexed_rows"] < index["total_rows"]:
            time.sleep(1)
        client.release_collection(shard)  # it is loaded again with its index


def time_searches(home: Home, count: int) -> None:
    if home.settings.milvus_uri:
        wait_for_indexes(home)
    began = time.perf_counter()
    warm_up(home)
    memory = psutil.Process().memory_info().rss / 2**20
    print(f"{count_waiting(home.db):,} sources wait; warmed up in {time.perf_counter() - began:.1f} s, {memory:.0f} MB")
    rng = random.Random(0)
    numbers = rng.sample([row.number for row in home.db.all(sa.select(T_Source.c.number))], count)
    sample = home.db.all(sa.select(T_Source).where(T_Source.c.number.in_(numbers)))
    countries = sa.select(T_Mention.c.entity_key).where(T_Entity_Bind.c.entity_key == T_Mention.c.entity_key)
    countries = countries.where(T_Entity_Bind.c.kind == "country").group_by(T_Mention.c.entity_key)
    country = home.db.scalar(countries.order_by(sa.func.count().desc()))
    cases: dict[str, Callable[[Any], dict[str, Any]]] = {
        "sources": lambda _: {},
        "events": lambda _: {"kind": "events"},
        "passages": lambda _: {"kind": "passages"},
        "by type": lambda source: {"source_type": source.source_type},
        "by time": lambda source: {"since": source.published_at},
        "by country": lambda _: {"place": country},
    }
    for name, options in cases.items():
        walls, cpus = [], []
        for source in sample:
            query = Query(source.tweet_topic[: rng.choice([15, 40, 100])], limit=20)
            wall, cpu = time.perf_counter(), time.process_time()
            search(home, replace(query, **options(source)))
            walls.append(1000 * (time.perf_counter() - wall))
            cpus.append(1000 * (time.process_time() - cpu))
        median, high = np.percentile(walls, [50, 95])
        print(f"  {name}: median {median:.0f} ms, 95th percentile {high:.0f} ms ({np.percentile(cpus, 95):.0f} of CPU)")


def latency(folder: Path, options: argparse.Namespace) -> None:
    """Works on a copy of the home, which must be on SQLite. With milvus_uri set, that server is filled for the time."""
    settings = load_settings(shutil.copytree(options.path, folder / "home"))
    assert not settings.database_url, "The home must be on SQLite."
    with open_home(settings) as home, ExitStack() as stack:
        if settings.milvus_uri:
            with home.db.write() as connection:  # the collections that the copy names are the original's
                disown_vectors(connection, settings)
            stack.callback(home.vectors.drop_all)
            reindex(home)
        began = time.process_time()
        refresh_keywords(home)
        sources = home.db.scalar(sa.select(sa.func.count()).select_from(T_Source))
        print(f"{sources:,} sources; keywords indexed in {time.process_time() - began:.1f} s of CPU")
        time_searches(home, options.queries)
        if count_waiting(home.db):
            stand_in_vectors(home)
            print(f"With {home.db.scalar(sa.select(sa.func.count(T_Passage.c.id))):,} stand-in passage vectors:")
            time_searches(home, options.queries)


if __name__ == "__main__":
    measures = {"recall": recall, "embedding": embedding, "latency": latency}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("path", type=Path)
    for option, default in {"articles": 250, "seed": 0, "passages": 400, "queries": 60}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        measures[arguments.measure](Path(temporary), arguments)
