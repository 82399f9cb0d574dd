"""OpenCLIP, which puts images and texts in one space."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from resources.errors import UnavailableError

if TYPE_CHECKING:
    from PIL.Image import Image

BATCH = 32
_CONFIG = "open_clip_config.json"


class ImageModel:
    def __init__(self, location: str) -> None:
        import open_clip
        import torch

        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        # Unlike create_model, this refuses to go on with random weights.
        model, self._preprocess = open_clip.create_model_from_pretrained(location, device=self._device)
        self._model = model.eval()
        self._tokenize = open_clip.get_tokenizer(location)
        self.dimension: int = self._unit_vectors(self._text_features, [""]).shape[1]

    def encode_images(self, images: Sequence[Image]) -> NDArray[np.float32]:
        """One unit vector for each image."""
        return self._encode(self._image_features, images)

    def encode_texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector for each text, of which CLIP reads only the first sentences."""
        return self._encode(self._text_features, texts)

    def _image_features(self, images: Sequence[Image]) -> Any:
        import torch

        return self._model.encode_image(torch.stack([self._preprocess(image) for image in images]).to(self._device))

    def _text_features(self, texts: Sequence[str]) -> Any:
        return self._model.encode_text(self._tokenize([text[:2000] for text in texts]).to(self._device))

    def _encode(self, features: Callable[[Any], Any], items: Sequence[Any]) -> NDArray[np.float32]:
        batches = [self._unit_vectors(features, items[start : start + BATCH]) for start in range(0, len(items), BATCH)]
        return np.concatenate(batches) if batches else np.empty((0, self.dimension), np.float32)

    @staticmethod
    def _unit_vectors(features: Callable[[Any], Any], items: Sequence[Any]) -> NDArray[np.float32]:
        import torch

        with torch.inference_mode():
            return torch.nn.functional.normalize(features(items).float()).cpu().numpy()


@cache
def load_image_model(name: str) -> ImageModel:
    """The model in the folder or hub repository `name`. Raises UnavailableError if it cannot be had."""
    try:
        return ImageModel(_locate(name))
    except Exception as error:  # the hub, torch and safetensors share no error class
        cause = str(error).strip().partition("\n")[0]
        raise UnavailableError(f"The image model {name} cannot be loaded: {cause}") from error


def _locate(name: str) -> str:
    """OpenCLIP's name for the model. This fails without importing torch, which takes seconds."""
    folder = Path(name).expanduser()
    if folder.is_dir() or folder.is_absolute():
        if not (folder / _CONFIG).is_file():
            raise FileNotFoundError(f"there is no {_CONFIG} in that folder.")
        return f"local-dir:{folder}"
    import huggingface_hub as hub

    repository = name.removeprefix("hf-hub:")
    if not isinstance(hub.try_to_load_from_cache(repository, _CONFIG), str):
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, _CONFIG))  # asks once; a download retries for half a minute
    return f"hf-hub:{repository}"
