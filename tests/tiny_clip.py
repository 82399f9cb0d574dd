"""A tiny OpenCLIP model that knows coloured shapes by their English and Chinese names, and pictures for it."""

import json
import random
import shutil
from itertools import product
from pathlib import Path

from PIL import Image, ImageDraw

COLOURS = {"red": "红色", "green": "绿色", "blue": "蓝色"}
SHAPES = {"circle": "圆形", "square": "方形", "triangle": "三角形"}
WEIGHTS = "open_clip_model.safetensors"
_CONFIG = {
    "embed_dim": 32,
    "vision_cfg": {"image_size": 32, "patch_size": 8, "width": 64, "head_width": 32, "layers": 1},
    "text_cfg": {"context_length": 16, "width": 16, "heads": 1, "layers": 1},
}


def draw_shape(colour, shape, seed=0, side=256):
    """The seed varies the shape's size and place, and the shades of the background."""
    rng = random.Random(f"{colour} {shape} {seed}")
    shades = Image.frombytes("L", (6, 6), bytes(rng.randint(170, 255) for _ in range(36)))
    image = shades.resize((side, side), Image.Resampling.BICUBIC).convert("RGB")
    x, y, radius = (side * rng.uniform(*span) for span in ((0.45, 0.55), (0.45, 0.55), (0.3, 0.36)))
    left, top, right, bottom = x - radius, y - radius, x + radius, y + radius
    pen = ImageDraw.Draw(image)
    if shape == "triangle":
        pen.polygon([(left, bottom), (right, bottom), (x, top)], fill=colour)
    else:
        {"circle": pen.ellipse, "square": pen.rectangle}[shape]((left, top, right, bottom), fill=colour)
    return image


def shape_batch(folder: Path, *kinds: tuple[str, str]) -> Path:
    """A batch with a post a day for each colour and shape. Its id is the shape, which only its picture shows."""
    (folder / "twitter-a").mkdir(parents=True)
    with (folder / "twitter-a/records.bcp").open("w") as records:
        for n, (colour, shape) in enumerate(kinds):
            draw_shape(colour, shape).save(folder / "twitter-a" / f"{shape}.png")
            time = f"2024-03-0{n + 1}T10:00:00Z"
            print(
                json.dumps({"id": shape, "text": f"Look {n}", "media": [f"{shape}.png"], "created_at": time}),
                file=records,
            )
    return folder


def put_in_cache(cache: Path, repository: str, folder: Path) -> None:
    """Leave the folder's files in a Hugging Face cache, as a download of the repository would."""
    root = cache / f"models--{repository.replace('/', '--')}"
    shutil.copytree(folder, root / "snapshots" / ("0" * 40))
    (root / "refs").mkdir()
    (root / "refs/main").write_text("0" * 40)


def train_tiny_clip(folder: Path) -> Path:
    """Train on "red circle", "红色圆形" and so on, and save the model as a folder for the setting image_model."""
    import open_clip
    import torch
    from safetensors.torch import save_file

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": _CONFIG}))
    kinds = list(product(COLOURS, SHAPES))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # at this size, threads only wait for each other
    torch.manual_seed(0)
    model, _, preprocess = open_clip.create_model_and_transforms(f"local-dir:{folder}")
    names = [f"{c} {s}" for c, s in kinds] + [COLOURS[c] + SHAPES[s] for c, s in kinds]
    texts = open_clip.get_tokenizer(f"local-dir:{folder}")(names)
    images = torch.stack([preprocess(draw_shape(*kind, -seed, 96)) for seed in range(1, 61) for kind in kinds])
    labels = torch.arange(len(images)) % len(kinds)
    steps = 400
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for _ in range(steps):
        batch = torch.randint(len(images), (36,))
        scores = 10 * model.encode_image(images[batch], normalize=True) @ model.encode_text(texts, normalize=True).T
        loss = sum(torch.nn.functional.cross_entropy(language, labels[batch]) for language in scores.chunk(2, dim=1))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    torch.set_num_threads(threads)
    save_file(model.state_dict(), folder / WEIGHTS)
    return folder
