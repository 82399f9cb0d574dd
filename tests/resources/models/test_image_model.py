"""Loading CLIP's two sides from the hub, its cache and folders."""

import json
import os
import shutil
import socket
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import product
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache

from resources.errors import UnavailableError
from resources.models.image import DEFAULT_MODEL, DEFAULT_QUERY_MODEL, image_encoder, query_encoder
from tests.tiny_clip import COLOURS, SHAPES, draw_shape, put_in_cache


@pytest.fixture
def run_offline(pytestconfig):
    """Runs a script against a hub that has nothing, checks that it asked for nothing, and returns what it printed."""
    requests = []

    class Hub(BaseHTTPRequestHandler):
        def log_request(self, *_):  # every method is refused, and so comes here
            requests.append(self.requestline)

    def run(script, **variables):
        environment = os.environ | variables | {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        script = f"import sys; from resources.models.image import *; from tests.tiny_clip import *\n{script}"
        command = [sys.executable, "-c", script]
        done = subprocess.run(command, cwd=pytestconfig.rootpath, env=environment, capture_output=True, text=True)
        assert (done.returncode, requests) == (0, []), done.stderr
        return done.stdout.splitlines()

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever).start()
        yield run
        server.shutdown()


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


def test_a_cached_default_asks_the_hub_nothing_and_a_query_needs_no_image_side(default_folders, run_offline):
    printed = run_offline("""
print(query_encoder(DEFAULT_MODEL)(["红色圆形"]).shape, "open_clip" in sys.modules)
print(image_encoder(DEFAULT_MODEL)([draw_shape("red", "circle")]).shape)""")
    assert printed == ["(1, 512) False", "(1, 512)"]


def test_the_default_pair_loads_from_folders_with_no_network(default_folders, run_offline, tmp_path):
    images, queries = default_folders
    script = f"""
images = image_encoder({images!r})([draw_shape("red", "circle"), draw_shape("blue", "square")])
print((query_encoder({images!r}, {queries!r})(["蓝色方形", "a red circle"]) @ images.T).argmax(axis=1))"""
    assert run_offline(script, HF_HUB_CACHE=str(tmp_path)) == ["[1 0]"]


def test_a_named_text_tower_loads_from_the_folder_or_the_cache_with_no_network(with_tower, run_offline, tmp_path):
    model, tower = with_tower
    whole = shutil.copytree(tower, shutil.copytree(model, tmp_path / "whole"), dirs_exist_ok=True)
    script = f"""
import os
print(query_encoder({str(whole)!r})(["red", "blue"]).tolist())
try:
    query_encoder({str(model)!r})
except Exception as error:
    print(error)
for name, folder in (("shapes/tiny", {str(model)!r}), ("shapes/tower", {str(tower)!r})):
    put_in_cache(Path(os.environ["HF_HUB_CACHE"]), name, folder)
for name in ("shapes/tiny", "hf-hub:shapes/tiny", {str(model)!r}):
    print(query_encoder(name)(["red", "blue"]).tolist())"""
    vectors, refusal, *from_cache = run_offline(script, HF_HUB_CACHE=str(tmp_path / "cache"))
    assert refusal.endswith("its config names shapes/tower, so put that model's config.json in the folder.")
    assert from_cache == [vectors] * 3
    assert not np.allclose(*json.loads(vectors))  # as they would be if the tokenizer had no words


def test_a_hub_name_keeps_its_own_text_tower(clip, tmp_path, monkeypatch):
    put_in_cache(tmp_path, "shapes/tiny", clip)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert np.allclose(*(query_encoder(name)(["red circle"]) for name in ("shapes/tiny", str(clip))))


@pytest.mark.parametrize("weights", [None, b"cut short"])
def test_a_model_without_sound_weights_is_never_used(clip, tmp_path, weights):
    shutil.copy(clip / "open_clip_config.json", tmp_path)
    if weights:
        (tmp_path / "open_clip_model.safetensors").write_bytes(weights)
    with pytest.raises(UnavailableError, match="cannot be loaded"):
        image_encoder(str(tmp_path))


def test_a_model_out_of_reach_fails_without_retries_or_torch(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    script = (
        "import sys, atexit; atexit.register(lambda: print('torch' in sys.modules)); "
        "from resources.models.image import image_encoder; image_encoder('shapes/absent')"
    )
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "Retrying" not in result.stderr
    assert "UnavailableError: The image model shapes/absent cannot be loaded" in result.stderr
    assert result.stdout == "False\n"
