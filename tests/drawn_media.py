"""Pictures of text, and videos, made for tests."""

import io

import av
import pymupdf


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
