"""Fit the network of alignment_assets/vectors/distilled.py, with the text model as its teacher. It needs no labels.

A text's sum of token vectors learns to point where the transformer's vector does, once its language is taken out.
"""

import argparse
import re
from pathlib import Path
from random import Random

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn.functional import cross_entropy, embedding_bag, normalize
from tqdm import trange

from alignment_assets.fingerprint.words import HAN, words
from alignment_assets.training.labelled import read_sources
from alignment_assets.vectors.counting import count_terms
from alignment_assets.vectors.distilled import NETWORK, token_inputs
from alignment_assets.vectors.embedding import token_weights
from alignment_assets.vectors.rarity import frequencies_by_language
from resources.models.text import TextModel, WordModel
from resources.settings import load_settings

HIDDEN = 768
SENTENCES_PER_STEP, WORDS_PER_STEP = 384, 256
SENTENCE_END = re.compile(r"(?<=[a-z]{3}[.!?])\s|(?<=[。！？；])|\n")


class Student(nn.Module):
    def __init__(self, model: WordModel, axes: np.ndarray) -> None:
        super().__init__()
        width = len(model.centre)
        spread = float(model.token_embeddings(np.arange(0, model.tokens, 16)).std())
        self.model, self.scale = model, torch.tensor([1 / spread] * width + [2.0])
        self.hidden, self.gate = nn.Linear(width + 1, HIDDEN), nn.Linear(HIDDEN, 1)
        self.output, self.direct = nn.Linear(HIDDEN, width), nn.Linear(width, width, bias=False)
        self.direct.weight.data = torch.tensor(axes.T.copy())  # it starts near the plain sum of embeddings
        self.output.weight.data *= 0.3

    def forward(self, texts: sparse.csr_array) -> torch.Tensor:
        tokens, columns = np.unique(texts.indices, return_inverse=True)
        inputs, weights = map(torch.tensor, token_inputs(self.model, tokens))
        inputs *= self.scale
        hidden = self.hidden(inputs).relu()
        vectors = (self.direct(inputs[:, :-1]) + self.output(hidden)) * self.gate(hidden).sigmoid() * weights
        starts, counts = torch.tensor(texts.indptr[:-1]).long(), torch.tensor(texts.data)
        return normalize(embedding_bag(torch.tensor(columns), vectors, starts, mode="sum", per_sample_weights=counts))

    def save(self, path: Path) -> None:
        arrays = {"hidden": (self.hidden.weight * self.scale).T, "direct": (self.direct.weight * self.scale[:-1]).T}
        arrays |= {"output": self.output.weight.T, "gate": self.gate.weight.T}
        arrays |= {f"{name}_bias": self.get_parameter(f"{name}.bias") for name in ("hidden", "output", "gate")}
        halves = {name: array.detach().half().numpy() for name, array in arrays.items()}
        np.savez_compressed(path, centre=self.model.centre, **halves)


def sentences_of(batch: Path, count: int) -> list[str]:
    texts = (source.tweet_topic[:3000] for source in read_sources(batch, load_settings()).values())
    parts = {part.strip() for text in texts for part in SENTENCE_END.split(text)}
    fitting = sorted(part for part in parts if len(part) in (range(8, 61) if HAN.search(part) else range(25, 201)))
    return Random(0).sample(fitting, min(count, len(fitting)))


def targets_of(model: TextModel, texts: list[str], sentences: int) -> tuple[torch.Tensor, np.ndarray]:
    """The teacher's vectors, centred in each language and partly whitened, and their principal axes."""
    vectors = model.transformer.encode(texts)
    kinds = np.array([bool(HAN.search(text)) for text in texts]) + 2 * (np.arange(len(texts)) >= sentences)
    for kind in np.unique(kinds):
        vectors[kinds == kind] -= vectors[kinds == kind].mean(axis=0)
    variances, axes = np.linalg.eigh(vectors[:sentences].T @ vectors[:sentences] / sentences)
    return normalize(torch.tensor(vectors @ (axes * (variances + 0.3 * variances.mean()) ** -0.25))), axes


def distil(model: TextModel, sentences: list[str], vocabulary: list[str], steps: int) -> Student:
    texts = sentences + vocabulary
    targets, axes = targets_of(model, texts, len(sentences))
    tokens = token_weights(model.words, *count_terms(map(words, texts)))
    torch.manual_seed(0)
    student, rng = Student(model.words, axes), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(student.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps, pct_start=0.1)
    for _ in trange(steps):
        drawn = rng.integers(0, len(sentences), SENTENCES_PER_STEP), rng.integers(-len(vocabulary), 0, WORDS_PER_STEP)
        rows = np.concatenate(drawn)
        found, wanted = student(tokens[rows]), targets[rows]
        # Besides pointing the right way, each text should rank the others as the teacher does.
        ranking = cross_entropy(15 * found @ wanted.T, (15 * wanted @ wanted.T).softmax(dim=1))
        optimiser.zero_grad()
        (0.3 * ranking - (found * wanted).sum(dim=1).mean()).backward()
        optimiser.step()
        schedule.step()
    return student


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", type=Path, nargs="+", help="of varied news in both languages")
    parser.add_argument("--sentences", type=int, default=5000, help="the most from one batch")
    parser.add_argument("--words", type=int, default=25_000, help="the commonest of each language")
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--output", type=Path, default=NETWORK)
    args = parser.parse_args()
    sentences = [sentence for batch in args.batches for sentence in sentences_of(batch, args.sentences)]
    vocabulary = [word for code in ("en", "zh") for word in list(frequencies_by_language()[code])[: args.words]]
    distil(TextModel(load_settings().text_model), sentences, vocabulary, args.steps).save(args.output)
