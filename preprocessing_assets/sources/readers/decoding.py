"""Turn a file's bytes into text, whatever its encoding and whether or not it is gzipped."""

import gzip
import io
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import Any, TextIO
from zipfile import Path as Member

from resources.errors import UserError

MAX_EXPANSION = 300
FREE_EXPANSION = 32 << 20
_BLOCK = 64 << 10
_SAMPLES = 15
_VALUE_END = re.compile(rb'\n|",')  # of a line, a JSON string or a quoted cell; never part of a longer character


class _Gunzip(io.RawIOBase):
    """Stops at damaged data and records the error. Raising it would discard the good text in the buffers above."""

    def __init__(self, packed: io.BufferedReader) -> None:
        self.packed, self.unpacked = packed, gzip.GzipFile(fileobj=packed)
        self.damage: str | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.unpacked.tell() > max(FREE_EXPANSION, MAX_EXPANSION * self.packed.tell()):
            raise UserError(f"the file expands to more than {MAX_EXPANSION} times its size")
        try:
            return 0 if self.damage else self.unpacked.readinto1(buffer)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            self.damage = f"the gzip data is damaged or cut short ({error})"
            return 0


def read_text(path: Path, limit: int | None = None) -> str:
    """The file's text. Raises UserError if it has more than `limit` characters, or is a bad gzip file."""
    with open_text(path) as stream:
        text = stream.read(-1 if limit is None else limit + 1)
    if limit is not None and len(text) > limit:
        raise UserError(f"the file is longer than {limit:,} characters")
    return text


@contextmanager
def open_text(path: Path | Member) -> Iterator[TextIO]:
    """The file as text with line feeds, and U+FFFD for bad bytes. Damaged gzip data raises UserError on leaving."""
    with _open_bytes(path) as stream:
        encoding = _encoding(stream)
    with _open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, encoding, errors="replace")
        yield text
        if isinstance(raw := getattr(stream, "raw", None), _Gunzip) and raw.damage:
            raise UserError(raw.damage)


@contextmanager
def _open_bytes(path: Path | Member) -> Iterator[io.BufferedReader]:
    stream: Any
    with path.open("rb") as stream:
        yield io.BufferedReader(_Gunzip(stream), _BLOCK) if stream.peek(2).startswith(b"\x1f\x8b") else stream


def _encoding(stream: io.BufferedReader) -> str:
    """What chardet names for most of the first values that are not ASCII.

    It rules an encoding out for one bad byte, so with a single sample one damaged record would garble all the others.
    """
    start = stream.read(_BLOCK)
    if (whole := _detect(start)[0]).startswith(("utf-16", "utf-32")):  # these cannot be split as bytes
        return whole
    blocks = chain([start + stream.readline(_BLOCK)], iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b""))
    values = (value for block in blocks if not block.isascii() for value in _VALUE_END.split(block))
    votes: defaultdict[str, float] = defaultdict(float, {whole: 0.5})  # very short values say little on their own
    for encoding, confidence in map(_detect, islice(filterfalse(bytes.isascii, values), _SAMPLES)):
        votes[encoding] += 1 + confidence  # which breaks ties
    return max(votes, key=votes.__getitem__)


def _detect(sample: bytes) -> tuple[str, float]:
    import chardet

    found = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB,  # else short Western texts pass for DOS or Mac code pages
        exclude_encodings=("euc_kr", "shift_jis_2004", "tis-620"),  # their Windows forms read the same, and more
        prefer_superset=False,
        compat_names=False,
    )
    name = found["encoding"]
    return "utf-8-sig" if name in (None, "ascii", "utf-8") else name, found["confidence"]
