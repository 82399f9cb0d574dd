"""The text model's files, tokenizer and token embeddings, which can be used without running the transformer."""

import json
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

from resources.errors import UnavailableError, UserError
from resources.threads import load_once

if TYPE_CHECKING:
    from resources.models.transformer import Transformer

NEEDED = ("tokenizer.json", "model.safetensors")
DTYPES = {"F32": np.float32, "F16": np.float16}
XLM_R_START, XLM_R_END = 0, 2
XLM_R_PIECES = 250_000
XLM_R_UNKNOWN = 3  # SentencePiece numbers this token 0. Its other numbers are one less than the model's


@dataclass(frozen=True)
class TextModel:
    """The text model by its hub name or folder. It is loaded at first use, and stays loaded."""

    name: str

    def prepare(self) -> None:
        """Make the first use quicker, by loading on another core."""

        def load() -> None:
            with suppress(UserError, UnavailableError):  # the first use tries again, and reports it
                word_model(self.name)

        Thread(target=load, daemon=True).start()

    @property
    def words(self) -> WordModel:
        return word_model(self.name)

    @property
    def transformer(self) -> Transformer:
        from resources.models.transformer import transformer  # which is built on this module

        return transformer(self.name)


def model_folder(name: str) -> Path:
    """The folder of a model given by folder or hub name. The hub is asked only for what the cache lacks."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    import huggingface_hub as hub

    try:
        cached = [hub.try_to_load_from_cache(name, file) for file in (*NEEDED, "config.json")]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        return Path(hub.snapshot_download(name, allow_patterns=["*.json", "vocab.txt", "*.model", *NEEDED]))
    except hub.errors.HFValidationError, hub.errors.RepositoryNotFoundError:
        raise UserError(f"The text model {name} is neither a folder nor a model on the hub.") from None
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise UnavailableError(f"The text model {name} could not be downloaded: {error}") from error


class WordModel:
    """Cuts words into tokens, and gives their embeddings and each word's rarity."""

    def __init__(self, folder: Path) -> None:
        if missing := [file for file in NEEDED if not (folder / file).exists()]:
            raise UserError(f"The text model in {folder} has no {missing[0]}.")
        self._folder = folder
        self._xlm_r = _xlm_r_tokenizer(folder)
        self._map_table = _table_mapper(folder / "model.safetensors")
        self.tokens = len(self._map_table())
        self.centre = self.token_embeddings(np.arange(0, self.tokens, 16)).mean(axis=0)
        self._pieces: dict[str, list[int]] = {}

    @cached_property
    def tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def tokenize(self, words: list[str]) -> list[list[int]]:
        if self._xlm_r:
            return [[piece + 1 if piece else XLM_R_UNKNOWN for piece in ids] for ids in self._xlm_r.encode(words)]
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(words, add_special_tokens=False)]

    @cached_property
    def frame(self) -> tuple[list[int], list[int]]:
        """The special tokens that the transformer expects before a text, and after it."""
        if self._xlm_r:
            return [XLM_R_START], [XLM_R_END]
        framed = self.tokenizer.encode("a")
        own = [place for place, special in enumerate(framed.special_tokens_mask) if not special]
        return framed.ids[: own[0]], framed.ids[own[-1] + 1 :]

    @property
    def word_start(self) -> int | None:
        """The token that only marks the start of a word, if there is one."""
        return self._xlm_r.piece_to_id("▁") + 1 if self._xlm_r else self.tokenizer.token_to_id("▁")

    def pieces(self, words: Sequence[str]) -> sparse.csr_array:
        """Words by tokens: how often each word has each token."""
        known = self._pieces if len(self._pieces) < 1_000_000 else {}
        new = [word for word in words if word not in known]
        known.update(zip(new, self.tokenize(new), strict=True))
        self._pieces = known
        ids = [known[word] for word in words]
        starts = np.cumsum([0, *map(len, ids)])
        tokens = np.fromiter(chain.from_iterable(ids), np.int32, starts[-1])
        return sparse.csr_array((np.ones(len(tokens), np.float32), tokens, starts), (len(words), self.tokens))

    def token_embeddings(self, ids: np.ndarray) -> np.ndarray:
        """The table's rows for these tokens, as the transformer takes them."""
        return np.asarray(self._map_table()[ids], np.float32)

    def rarity(self, pieces: sparse.csr_array) -> np.ndarray:
        """How rare each word is in the language at large, from 0 to 1. Tokenizers list common tokens first."""
        surprise = pieces @ np.log(np.arange(self.tokens, dtype=np.float32) + 2)
        return np.clip((surprise - 4) / 12, 0.02, 1).astype(np.float32)


@load_once
def word_model(name: str) -> WordModel:
    """The model in a folder or on the hub."""
    return WordModel(model_folder(name))


def _xlm_r_tokenizer(folder: Path) -> SentencePieceProcessor | None:
    """Most multilingual models have XLM-R's vocabulary, in SentencePiece's format too.

    That library cuts words ten times as quickly as `tokenizers`, in a fifth of the memory, and loads beside other work.
    """
    if not (file := folder / "sentencepiece.bpe.model").exists():
        return None
    tokenizer = SentencePieceProcessor(model_file=str(file), num_threads=1)
    return tokenizer if tokenizer.vocab_size() == XLM_R_PIECES else None


def _table_mapper(path: Path) -> Callable[[], np.ndarray]:
    """A function that maps the table of embeddings for one use. A lasting map would come to hold all of its 400 MB.

    The safetensors library can only copy all of it, or read row by row, which takes ten times as long.
    """
    with path.open("rb") as file:
        (length,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(length))
    for name, tensor in header.items():
        if name.endswith(("word_embeddings.weight", "tok_embeddings.weight")) and tensor["dtype"] in DTYPES:
            offset = 8 + length + tensor["data_offsets"][0]
            mapper: Callable[..., np.ndarray] = np.memmap
            return partial(mapper, path, DTYPES[tensor["dtype"]], "r", offset, tuple(tensor["shape"]))
    raise UserError(f"{path} has no table of word embeddings in float32 or float16. Choose a BERT-like text model.")
