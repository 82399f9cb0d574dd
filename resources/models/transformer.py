"""Running the text model: in half precision on a GPU, and otherwise as an 8-bit ONNX graph that is exported once."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from semantic_text_splitter import TextSplitter

from resources.errors import UserError
from resources.files import file_lock
from resources.models.text import WordModel, model_folder, word_model
from resources.stamps import stamp
from resources.threads import load_once

EXPORT_VERSION = 2
MAX_TOKENS = 512  # a longer passage has too many topics for one vector
CPU_TOKENS, GPU_TOKENS = 512, 32_768  # tokens in a batch. On a CPU, a small batch fits in the cache

type Forward = Callable[[np.ndarray, np.ndarray], np.ndarray]  # token ids and their mask, to vectors


class Transformer:
    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        self._words = words = word_model(name)
        self._capacity = capacity = _token_limit(folder) - sum(map(len, words.frame))
        # Given a tokenizer, the splitter would load its own copy of 300 MB.
        self.splitter = TextSplitter.from_callback(lambda text: len(words.tokenize([text])[0]), capacity, capacity // 6)
        self._forward, self._batch_tokens = (
            (_on_gpu(folder), GPU_TOKENS) if _has_gpu() else (_on_cpu(folder, words), CPU_TOKENS)
        )

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """A unit vector for each text, of which the model reads as much as the splitter puts in a passage."""
        if not texts:
            return self.encode([""])[:0]  # no rows, but the model's width
        before, after = self._words.frame
        rows = [[*before, *ids[: self._capacity], *after] for ids in self._words.tokenize(list(texts))]
        vectors: dict[int, np.ndarray] = {}
        for batch in _batches([len(row) for row in rows], self._batch_tokens):
            ids, mask = np.zeros((2, len(batch), len(rows[batch[0]])), np.int64)
            for place, index in enumerate(batch):
                ids[place, : len(rows[index])], mask[place, : len(rows[index])] = rows[index], 1
            vectors.update(zip(batch, self._forward(ids, mask), strict=True))
        stacked = np.array([vectors[index] for index in range(len(rows))], np.float32)
        return stacked / np.maximum(np.linalg.norm(stacked, axis=1, keepdims=True), 1e-9)


transformer = load_once(Transformer)  # by its folder or hub name


def _batches(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Group the indexes of texts by length, longest first, so that batches need little padding."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        size = max(1, tokens // max(1, lengths[order[start]]))
        yield order[start : start + size]
        start += size


def _token_limit(folder: Path) -> int:
    stated = {
        "sentence_bert_config.json": "max_seq_length",
        "tokenizer_config.json": "model_max_length",
        "config.json": "max_position_embeddings",
    }
    limits = (
        json.loads((folder / file).read_bytes()).get(key) for file, key in stated.items() if (folder / file).exists()
    )
    return min([MAX_TOKENS, *filter(None, limits)])


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):  # checked first, because importing torch takes seconds
        return False
    import torch

    return torch.cuda.is_available()


def _on_gpu(folder: Path, device: str = "cuda") -> Forward:
    import torch

    from resources.models.transformer_export import SentenceEncoder

    # Turn off cuDNN's attention: it takes 45 ms to plan for each new input shape, and again in each thread.
    torch.backends.cuda.enable_cudnn_sdp(False)
    model = SentenceEncoder(folder).to(device).half()

    def forward(ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return model(torch.from_numpy(ids).to(device), torch.from_numpy(mask).to(device)).float().cpu().numpy()

    return forward


def _on_cpu(folder: Path, words: WordModel) -> Forward:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the export's process inherits this
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # ingests need the cores too
    session = onnxruntime.InferenceSession(_exported(folder), options, providers=["CPUExecutionProvider"])
    inputs = [node.name for node in session.get_inputs()]  # some models have no use for the ids

    def forward(ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        given = {"ids": ids, "mask": mask, "embeddings": words.token_embeddings(ids)}
        return session.run(None, {name: given[name] for name in inputs})[0]

    return forward


def graph_path(folder: Path) -> Path:
    """Where the model's graph is kept. The name changes with any of the model's files."""
    files = sorted(
        (str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    )
    cache_folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "eventalign"
    return cache_folder / f"{stamp(EXPORT_VERSION, files)}.onnx"


def _exported(folder: Path) -> Path:
    """The graph, which is exported at first use.

    A subprocess exports it, so that this process never loads torch, which takes a gigabyte. The subprocess has the
    lowest priority, so that it slows no ingest.
    """
    graph = graph_path(folder)
    with file_lock(graph.with_suffix(".lock")):
        if not graph.exists():
            export = [sys.executable, "-P", "-m", "resources.models.transformer_export", str(folder), str(graph)]
            command = ["nice", "-n", "19", *export]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if done.returncode:
                cause = done.stderr.strip().rpartition("\n")[2] or f"its export ended with status {done.returncode}"
                raise UserError(f"The text model in {folder} cannot be run: {cause}")
    return graph
