import json
import os
import shutil

import numpy as np
import pytest

from resources.errors import UserError
from resources.models import transformer as running
from resources.models.text import model_folder
from resources.settings import Settings

MODEL = Settings.model_fields["text_model"].default
TEXTS = ["The quay flooded.", "码头被海水淹没，渡轮停航。", "", "A crane fell across the harbour road. " * 40, "ok"]


def test_vectors_are_those_of_sentence_transformers_in_any_batch():
    from sentence_transformers import SentenceTransformer

    expected = SentenceTransformer(str(model_folder(MODEL)), device="cpu").encode(TEXTS, normalize_embeddings=True)
    model = running.transformer(MODEL)
    for found in (model.encode(TEXTS), np.concatenate([model.encode([text]) for text in TEXTS])):
        assert (found * expected).sum(axis=1).min() > 0.97
    assert running.graph_path(model_folder(MODEL)).stat().st_size < 30e6  # the embedding table is not in it


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    """A model that pools by its first token, and reads 16."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("model")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "quay", "flooded", "crane", "fell", "."]
    BertTokenizer({word: number for number, word in enumerate(vocabulary)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(vocabulary), initializer_range=0.3, **sizes)).save_pretrained(folder)
    shutil.copy(model_folder(MODEL) / "modules.json", folder)
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 16}')
    (folder / "1_Pooling").mkdir()
    pooling = {"word_embedding_dimension": 32, "pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    return folder


@pytest.mark.filterwarnings("ignore")  # the export warns much, which is harmless if its vectors agree
def test_a_model_in_a_folder_keeps_its_own_length_and_pooling(tiny_model, tmp_path, monkeypatch):
    from sentence_transformers import SentenceTransformer

    from resources.models.transformer_export import export

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "eventalign").mkdir()
    export(tiny_model, running.graph_path(tiny_model))  # here, since another process would import torch again
    expected = SentenceTransformer(str(tiny_model), device="cpu").encode(TEXTS, normalize_embeddings=True)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    model = running.Transformer(str(tiny_model))
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    assert (model.encode(TEXTS) * expected).sum(axis=1).min() > 0.98
    assert model.encode([]).shape == (0, 32)
    assert max(len(chunk.split()) for chunk in model.splitter.chunks("the quay flooded " * 50)) == 14

    # The code for a GPU, on the processor.
    on_gpu = running._on_gpu
    monkeypatch.setattr(running, "_has_gpu", lambda: True)
    monkeypatch.setattr(running, "_on_gpu", lambda folder: on_gpu(folder, "cpu"))
    assert (running.Transformer(str(tiny_model)).encode(TEXTS) * expected).sum(axis=1).min() > 0.999


def test_the_export_has_the_lowest_priority_and_its_failure_is_named(tiny_model, tmp_path, monkeypatch):
    (python := tmp_path / "python").write_text('#!/bin/sh\necho "failed at niceness $(nice)" >&2; exit 1')
    python.chmod(0o755)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("sys.executable", str(python))
    with pytest.raises(UserError, match="cannot be run: failed at niceness 19"):
        running.Transformer(str(tiny_model))


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(UserError, match=r"has no tokenizer\.json"):
        running.transformer(str(tmp_path))
