"""Loading CLIP's two sides from the hub, its cache and folders."""

import json
import os
import shutil
import socket
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import close_session, try_to_load_from_cache

from resources.errors import UnavailableError
from resources.models.image import DEFAULT_MODEL, DEFAULT_QUERY_MODEL, image_encoder, query_encoder
from tests.tiny_clip import COLOURS, SHAPES, draw_shape, put_in_cache


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """An empty Hugging Face cache. The test fails if it looks up any host."""
    hosts = []

    def refuse(host, *_, **__):
        hosts.append(host)
        raise socket.gaierror

    close_session()  # an open connection would need no look-up
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    yield tmp_path / "cache"
    assert hosts == []


@pytest.fixture(scope="session")
def default_folders():
    """Where the default pair is, once it has been downloaded."""
    image_encoder(DEFAULT_MODEL)
    query_encoder(DEFAULT_MODEL)
    files = {DEFAULT_MODEL: "open_clip_config.json", DEFAULT_QUERY_MODEL: "modules.json"}
    return [str(Path(try_to_load_from_cache(*file)).parent) for file in files.items()]


@pytest.fixture(scope="session")
def with_tower(clip, tmp_path_factory):
    """A model whose config names a Hugging Face text tower and tokenizer, and the folder of those two."""
    import open_clip
    from safetensors.torch import save_file
    from transformers import BertConfig, BertTokenizer

    model, tower = tmp_path_factory.mktemp("model"), tmp_path_factory.mktemp("tower")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *COLOURS]
    BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(tower)
    BertConfig(vocab_size=len(words), hidden_size=24, num_hidden_layers=1).save_pretrained(tower)
    config = json.loads((clip / "open_clip_config.json").read_text())
    text = {"hf_model_name": "shapes/tower", "hf_tokenizer_name": "shapes/tower", "hf_pooler_type": "mean_pooler"}
    config["model_cfg"]["text_cfg"] = text
    (model / "open_clip_config.json").write_text(json.dumps(config))
    local = text | {"hf_model_name": str(tower), "hf_model_pretrained": False}
    weights = open_clip.create_model(f"local-dir:{model}", text_cfg=local).state_dict()
    save_file(weights, model / "open_clip_model.safetensors")
    return model, tower


def test_unseen_images_match_their_names_in_both_languages(clip):
    kinds = list(product(COLOURS, SHAPES))
    images = image_encoder(str(clip))([draw_shape(*kind, seed) for seed in range(4) for kind in kinds])
    for names in ([f"{c} {s}" for c, s in kinds], [COLOURS[c] + SHAPES[s] for c, s in kinds]):
        texts = query_encoder(str(clip))(names)
        assert np.allclose(np.linalg.norm([*images, *texts], axis=1), 1, atol=1e-5)
        assert np.mean((images @ texts.T).argmax(axis=1) == np.arange(36) % 9) > 0.9


def test_the_default_weights_run_as_openai_trained_them(default_folders):
    """With plain GELU they would load just as well, and give other vectors."""
    import open_clip
    import torch

    weights, image = f"{default_folders[0]}/open_clip_model.safetensors", draw_shape("red", "circle").resize((400, 300))
    model, preprocess = open_clip.create_model_from_pretrained("ViT-B-32-quickgelu", weights)
    with torch.inference_mode():
        expected = model.eval().encode_image(preprocess(image)[None], normalize=True)
    assert np.allclose(image_encoder(DEFAULT_MODEL)([image]), expected, atol=1e-3)


def run_without_hub(script):
    """Run a script in a process whose hub refuses every connection. It prints last whether torch was imported."""
    prologue = "import sys, atexit; atexit.register(lambda: print('torch' in sys.modules))"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        environment = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        command = [sys.executable, "-c", f"{prologue}\nfrom resources.models.image import *\n{script}"]
        return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_query_for_the_cached_default_needs_neither_the_hub_nor_torch(default_folders):
    done = run_without_hub("print(query_encoder(DEFAULT_MODEL)(['红色圆形']).shape)")
    assert (done.stdout, done.stderr) == ("(1, 512)\nFalse\n", "")


def test_the_default_pair_loads_from_folders_with_no_network(default_folders, empty_cache):
    images = image_encoder.__wrapped__(default_folders[0])([draw_shape("red", "circle"), draw_shape("blue", "square")])
    assert (query_encoder(*default_folders)(["蓝色方形", "a red circle"]) @ images.T).argmax(axis=1).tolist() == [1, 0]


def test_a_named_text_tower_loads_from_the_folder_or_the_cache_with_no_network(with_tower, empty_cache, tmp_path):
    model, tower = with_tower
    whole = shutil.copytree(tower, shutil.copytree(model, tmp_path / "whole"), dirs_exist_ok=True)
    vectors = query_encoder(str(whole))(["red", "blue"])
    assert not np.allclose(*vectors)  # as they would be if the tokenizer had no words
    with pytest.raises(UnavailableError, match=r"names shapes/tower, so put that model's config\.json in the folder"):
        query_encoder(str(model))
    put_in_cache(empty_cache, "shapes/towered", model)
    put_in_cache(empty_cache, "shapes/tower", tower)
    for name in ("shapes/towered", "hf-hub:shapes/towered", str(model)):
        assert np.array_equal(query_encoder(name)(["red", "blue"]), vectors)


def test_a_cached_hub_name_asks_the_hub_nothing_and_keeps_its_own_text_tower(clip, empty_cache):
    put_in_cache(empty_cache, "shapes/tiny", clip)
    names = "shapes/tiny", str(clip)
    assert np.allclose(*(image_encoder(name)([draw_shape("red", "circle")]) for name in names))
    assert np.allclose(*(query_encoder(name)(["red circle"]) for name in names))


@pytest.mark.parametrize("weights", [None, b"cut short"])
def test_a_model_without_sound_weights_is_never_used(clip, tmp_path, weights):
    shutil.copy(clip / "open_clip_config.json", tmp_path)
    if weights:
        (tmp_path / "open_clip_model.safetensors").write_bytes(weights)
    with pytest.raises(UnavailableError, match="cannot be loaded"):
        image_encoder(str(tmp_path))


def test_a_model_out_of_reach_fails_without_retries_or_torch(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    done = run_without_hub("image_encoder('shapes/absent')")
    assert "Retrying" not in done.stderr
    assert "UnavailableError: The image model shapes/absent cannot be loaded" in done.stderr
    assert done.stdout == "False\n"
