"""Pictures of text, and videos, made for tests."""

import io

import av
import pymupdf
from PIL import Image, ImageDraw


def draw_text(text, size=(300, 60)):
    with pymupdf.open() as document:
        page = document.new_page(width=size[0], height=size[1])
        page.insert_text((10, 30), text, fontname="helv" if text.isascii() else "china-s", fontsize=14)
        return page.get_pixmap(dpi=150).pil_image()


def encode(image, format="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, format, **options)
    return stream.getvalue()


def write_video(path, scenes, codec="mpeg4"):
    """Each scene lasts five frames, of which the first is a key frame."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=5, options={"g": "5", "keyint_min": "5"})
        stream.cctx.width, stream.cctx.height = scenes[0].size
        stream.cctx.bit_rate = 2_000_000
        for scene in scenes:
            for _ in range(5):
                container.mux(stream.encode(av.VideoFrame.from_image(scene)))
        container.mux(stream.encode())
    return path


SCENES = {  # the colours and corners of each one's polygons
    "house": [
        ("green", [0, 190, 256, 190, 256, 256, 0, 256]),
        ("wheat", [60, 120, 196, 120, 196, 215, 60, 215]),
        ("firebrick", [40, 120, 128, 50, 216, 120]),
        ("saddlebrown", [115, 160, 143, 160, 143, 215, 115, 215]),
        ("steelblue", [72, 140, 100, 140, 100, 168, 72, 168]),
        ("steelblue", [156, 140, 184, 140, 184, 168, 156, 168]),
    ],
    "boat": [
        ("navy", [0, 185, 256, 185, 256, 256, 0, 256]),
        ("saddlebrown", [50, 170, 206, 170, 180, 200, 76, 200]),
        ("black", [126, 35, 130, 35, 130, 170, 126, 170]),
        ("white", [133, 40, 133, 162, 200, 162]),
        ("white", [123, 60, 123, 162, 70, 162]),
    ],
}


def draw_scene(name):
    image = Image.new("RGB", (256, 256), "skyblue")
    for colour, corners in SCENES[name]:
        ImageDraw.Draw(image).polygon(corners, colour)
    return image
