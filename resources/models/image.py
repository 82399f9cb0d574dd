"""CLIP, which puts pictures and the queries for them in one space. Each side is loaded only when it is needed."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from resources.errors import UnavailableError
from resources.models.transformer import transformer

if TYPE_CHECKING:
    from PIL.Image import Image

DEFAULT_MODEL = "timm/vit_base_patch32_clip_224.openai"
# The default's own text tower knows only English. This one was distilled from it for 50 languages.
DEFAULT_QUERY_MODEL = "sentence-transformers/clip-ViT-B-32-multilingual-v1"
BATCH = 32
QUERY_CHARACTERS = 2000  # more than a text tower reads, so cutting here only spares the tokenizer

type Encoder[Item] = Callable[[Sequence[Item]], np.ndarray]  # one unit vector for each item


class ImageModel(NamedTuple):
    """The image model by its hub name or folder. It is loaded at first use, and stays loaded."""

    name: str

    def encoder(self) -> Encoder[Image]:
        return image_encoder(self.name)


class Files(NamedTuple):
    """The files to download from a hub repository."""

    main: tuple[str, ...]  # alternatives, in order of preference
    others: tuple[str, ...] = ()  # glob patterns


_CONFIG = "open_clip_config.json"
_CLIP = Files(("open_clip_model.safetensors", "open_clip_pytorch_model.bin"), (_CONFIG,))
_TOWER = Files(("config.json",))
_TOKENIZER = Files(
    ("tokenizer.json", "vocab.txt", "vocab.json", "sentencepiece.bpe.model", "spiece.model", "tokenizer.model"),
    ("config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt"),
)
_SENTENCE_MODEL = Files(("model.safetensors",), ("*.json", "*_Dense/model.safetensors"))


@cache
def image_encoder(name: str) -> Encoder[Image]:
    """The image tower of the OpenCLIP folder or hub repository `name`. Raises UnavailableError if it cannot be had."""
    with _loading(name):
        model, preprocess = _open_clip(name)
    import torch

    for part in dict(model.named_children()).keys() - {"visual"}:
        delattr(model, part)  # the text tower is up to three quarters of the weights
    return _encoder(model, model.encode_image, lambda images: torch.stack([preprocess(image) for image in images]))


def query_encoder(name: str, query_model: str | None = None) -> Encoder[str]:
    """Encodes texts into the space of the image model `name`, with `query_model` or else that model's default."""
    query_model = query_model or (DEFAULT_QUERY_MODEL if name == DEFAULT_MODEL else name)
    if query_model == name:
        return _text_tower(name)
    with _loading(query_model):
        return transformer(str(_folder(query_model, _SENTENCE_MODEL))).encode


@cache
def _text_tower(name: str) -> Encoder[str]:
    with _loading(name):
        model, _ = _open_clip(name)
        tokenize = _tokenizer(name)
    del model.visual
    return _encoder(model, model.encode_text, lambda texts: tokenize([text[:QUERY_CHARACTERS] for text in texts]))


def _encoder[Item](
    model: Any, features: Callable[[Any], Any], prepare: Callable[[Sequence[Item]], Any]
) -> Encoder[Item]:
    import torch

    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    model.to(device).eval()

    def encode(items: Sequence[Item]) -> np.ndarray:
        with torch.inference_mode():
            batches = batched(items, BATCH, strict=False)
            vectors = torch.cat([features(prepare(batch).to(device)) for batch in batches])
            return torch.nn.functional.normalize(vectors.float()).cpu().numpy()

    return encode


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub, torch and safetensors share no error class
        cause = str(error).strip().partition("\n")[0]
        raise UnavailableError(f"The image model {name} cannot be loaded: {cause}") from error


def _open_clip(name: str) -> tuple[Any, Any]:
    """The model and its preprocessing. OpenCLIP is given only folders, since it asks the hub even for cached files."""
    folder = _folder(name, _CLIP)
    text, overrides = _text_config(folder), {}
    if tower := text.get("hf_model_name"):
        # Only the tower's architecture is wanted. Its weights are among CLIP's.
        local = {"hf_model_name": str(_part(name, tower, _TOWER)), "hf_model_pretrained": False}
        overrides["text_cfg"] = text | local
    import open_clip  # this takes seconds, so it waits until the files are there

    # Unlike create_model, this refuses to go on with random weights.
    return open_clip.create_model_from_pretrained(f"local-dir:{folder}", **overrides)


def _tokenizer(name: str) -> Callable[[list[str]], Any]:
    from open_clip.factory import get_tokenizer
    from open_clip.tokenizer import DEFAULT_CONTEXT_LENGTH, HFTokenizer

    folder = _folder(name, _CLIP)
    text = _text_config(folder)
    if not text.get("hf_tokenizer_name"):
        return get_tokenizer(f"local-dir:{folder}")
    return HFTokenizer(
        str(_part(name, text["hf_tokenizer_name"], _TOKENIZER)),
        text.get("context_length", DEFAULT_CONTEXT_LENGTH),
        tokenizer_mode=text.get("tokenizer_mode"),
        **text.get("tokenizer_kwargs", {}) | {"trust_remote_code": False},
    )


def _text_config(folder: Path) -> dict[str, Any]:
    if not (folder / _CONFIG).is_file():
        raise FileNotFoundError(f"there is no {_CONFIG} in that folder.")
    return json.loads((folder / _CONFIG).read_bytes())["model_cfg"].get("text_cfg", {})


def _part(name: str, repository: str, files: Files) -> Path:
    """The folder of a text tower or tokenizer that the model's config names. For a local model, nothing is fetched."""
    folder = _local(name)
    if not folder:
        return _folder(repository, files)
    if any((folder / file).is_file() for file in files.main):
        return folder
    if found := _local(repository) or _cached(repository, files):
        return found
    raise FileNotFoundError(f"its config names {repository}, so put that model's {files.main[0]} in the folder.")


def _folder(name: str, files: Files) -> Path:
    """The folder of a model given by folder or hub name. The hub is asked only if the cache lacks it."""
    repository = name.removeprefix("hf-hub:")
    return _local(name) or _cached(repository, files) or _download(repository, files)


def _local(name: str) -> Path | None:
    folder = Path(name).expanduser()
    if folder.is_absolute() and not folder.is_dir():
        raise FileNotFoundError("there is no such folder.")
    return folder if folder.is_dir() else None


def _cached(repository: str, files: Files) -> Path | None:
    import huggingface_hub as hub

    paths = (hub.try_to_load_from_cache(repository, file) for file in files.main)
    return next((Path(path).parent for path in paths if isinstance(path, str)), None)


def _download(repository: str, files: Files) -> Path:
    import huggingface_hub as hub

    # This asks once. A download would retry for half a minute before it found the hub out of reach.
    listing = hub.model_info(repository, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT).siblings or []
    main = next((file for file in files.main if any(file == listed.rfilename for listed in listing)), None)
    if not main:
        raise FileNotFoundError(f"{repository} has no {files.main[0]}.")
    if files.others:
        hub.snapshot_download(repository, allow_patterns=list(files.others))
    # The main file comes last, so a cache that has it has the others too.
    return Path(hub.hf_hub_download(repository, main)).parent
