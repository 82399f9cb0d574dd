"""Decode an image, or the key frames of a video, into upright RGB stills."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageOps, UnidentifiedImageError

from resources.errors import UserError

MAX_IMAGE_BYTES = 200 << 20
MAX_PIXELS = 150_000_000
MAX_FRAMES = 8
# Left to themselves, Pillow hands PostScript to Ghostscript, and FFmpeg fetches whatever a playlist names.
_IMAGE_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "JPEG2000")
_VIDEO_FORMATS = "mov,matroska,avi,flv,mpeg,mpegts,asf"


def read_stills(media: Path | bytes, side: int) -> list[Image.Image]:
    """At least one still, each with about `side` squared pixels at most. The content decides the format."""
    with io.BytesIO(media) if isinstance(media, bytes) else media.open("rb") as stream:
        size = stream.seek(0, io.SEEK_END)
        if not size:
            raise UserError("it is empty")
        try:
            image = Image.open(stream, formats=_IMAGE_FORMATS)
        except UnidentifiedImageError:
            stream.seek(0)
            frames = _key_frames(stream)
        except Image.DecompressionBombError:
            raise _too_many_pixels() from None
        else:
            if size > MAX_IMAGE_BYTES:
                raise UserError(f"it is larger than {MAX_IMAGE_BYTES >> 20} MB, the limit for an image")
            frames = _image_frames(image, side)
        # Keyed by content: a video of one slide gives one still.
        stills = {still.tobytes(): still for still in (_small_rgb(frame, side) for frame in frames)}
    if not stills:
        raise UserError("it holds no picture")
    return list(stills.values())


def as_jpeg(image: Image.Image) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=85)
    return stream.getvalue()


def _too_many_pixels() -> UserError:
    return UserError(f"it has more than {MAX_PIXELS // 10**6} million pixels, the limit for a picture")


def _image_frames(image: Image.Image, side: int) -> Iterator[Image.Image]:
    """Frames spread over an animation or a TIFF's pages. A phone's JPEG (MPO) hides a depth map in its second."""
    image.draft("RGB", (side, side))
    count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    for index in sorted({count * step // MAX_FRAMES for step in range(MAX_FRAMES)}):
        image.seek(index)
        if image.width * image.height > MAX_PIXELS:
            raise _too_many_pixels()
        yield ImageOps.exif_transpose(image)


def _key_frames(stream: BinaryIO) -> Iterator[Image.Image]:
    """Key frames spread over the video. Packets are only counted through, so few frames are ever decoded."""
    import av

    try:
        container = av.open(stream, "r", options={"format_whitelist": _VIDEO_FORMATS})
    except av.FFmpegError:
        raise UserError("it is damaged, or not an image or video in a known format") from None
    with container:
        for video in container.streams.video[:1]:
            if not video.cctx:
                raise UserError("it is damaged, or its video is in an unknown coding")
            if video.cctx.width * video.cctx.height > MAX_PIXELS:
                raise _too_many_pixels()
            # The length may be unknown, so keep every nth key frame, and double n whenever too many are in hand.
            kept, every = [], 1
            for index, packet in enumerate(packet for packet in container.demux(video) if packet.is_keyframe):
                if index % every == 0:
                    kept.append(packet)
                if len(kept) > 4 * MAX_FRAMES:
                    kept, every = kept[::2], every * 2
            for index in sorted({len(kept) * step // MAX_FRAMES for step in range(MAX_FRAMES)} if kept else ()):
                for frame in (video.decode(kept[index]) + video.decode(None))[:1]:
                    yield frame.to_image().rotate(frame.rotation, expand=True)
                video.cctx.flush_buffers()


def _small_rgb(image: Image.Image, side: int) -> Image.Image:
    if image.mode.startswith("I"):  # converting 16-bit grey clips it to white
        image = image.convert("I").point(lambda level: level / 256)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    # By area, so that a long screenshot stays legible.
    scale = side / (image.width * image.height) ** 0.5
    if scale < 1:
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        image = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    image.info.clear()  # so that a photo's location never reaches a caption server
    return image
