"""Token vectors whose sum points where the transformer's vector of the text would.

A small network maps the model's input embeddings to them. scripts/distil_token_vectors.py fits it.
"""

import mmap
from functools import cache
from pathlib import Path

import numpy as np

from resources.models.text import WordModel

NETWORK = Path(__file__).with_name("data") / "distilled.npz"
BLOCK = 512  # tokens that are made at once, so that the arrays stay in the processor's cache
COMMON_TOKENS = 300  # the token of this rank counts half. Commoner ones, such as "ed" and "ing", count less


class TokenVectors:
    """Each token's vector is made at its first use, since a batch has a small part of the 250,000."""

    def __init__(self, model: WordModel) -> None:
        self._model = model
        with np.load(NETWORK) as stored:
            # In single precision, a vector's last digits would depend on which tokens it was made together with.
            self._network = {name: weights.astype(np.float64) for name, weights in stored.items()}
        centre = self._network["centre"]
        self._is_its_model = centre.shape == model.centre.shape and np.allclose(centre, model.centre, atol=1e-4)
        # It takes memory only where it is written. NumPy would ask for huge pages, which a few rows would all touch.
        pages = mmap.mmap(-1, model.tokens * model.centre.nbytes, mmap.MAP_PRIVATE)
        self._vectors = np.frombuffer(pages, np.float32).reshape(model.tokens, -1)
        self._made = np.zeros(model.tokens, bool)

    def __getitem__(self, tokens: np.ndarray) -> np.ndarray:
        new = tokens[~self._made[tokens]]
        for start in range(0, len(new), BLOCK):
            block = new[start : start + BLOCK]
            self._vectors[block] = self._make(block)
        self._made[new] = True
        return self._vectors[tokens]

    def _make(self, tokens: np.ndarray) -> np.ndarray:
        inputs, weights = token_inputs(self._model, tokens)
        if not self._is_its_model:  # another text model keeps its own embeddings
            return inputs[:, :-1] * weights
        net = self._network
        hidden = np.maximum(inputs @ net["hidden"] + net["hidden_bias"], 0)
        gate = 0.5 + 0.5 * np.tanh((hidden @ net["gate"] + net["gate_bias"]) / 2)
        return (inputs[:, :-1] @ net["direct"] + hidden @ net["output"] + net["output_bias"]) * gate * weights


token_vectors = cache(TokenVectors)


def token_inputs(model: WordModel, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The network's input, which is each token's centred embedding and rarity, and the token's weight in a text."""
    ranks = tokens[:, None].astype(np.float32)  # tokenizers list common tokens first
    weights = ranks / (ranks + COMMON_TOKENS)
    # Most Chinese words open with the bare mark of a word's start, which would make their texts seem alike.
    weights[tokens == model.word_start] = 0
    return np.hstack([model.token_embeddings(tokens) - model.centre, np.log(ranks + 2) - 9]), weights
