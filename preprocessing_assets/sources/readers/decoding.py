"""Turn a file's bytes into text, whatever its encoding and whether or not it is gzipped."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO
from zipfile import Path as Member

from resources.errors import UserError

MAX_EXPANSION = 300
FREE_EXPANSION = 32 << 20
_SAMPLE = 64 << 10
_ENCODINGS = "utf-8 utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be gb18030 big5hkscs cp932 cp1251 cp1252"
_LONG_ASCII = re.compile(rb"([\0-\x7f]{1000})[\0-\x7f]+")  # chardet weighs only the start of a sample
_CUT_RECORD = re.compile(rb"^\{.*[\x80-\xff]\r?$", re.M)


class _Gunzip(io.RawIOBase):
    """Ends at the first damage and remembers it, so that no buffer above loses the text that came before."""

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
        encoding = _encoding(_sample(stream))
    with _open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, encoding, errors="replace")
        yield text
        if isinstance(raw := getattr(stream, "raw", None), _Gunzip) and raw.damage:
            raise UserError(raw.damage)


@contextmanager
def _open_bytes(path: Path | Member) -> Iterator[io.BufferedReader]:
    stream: Any
    with path.open("rb") as stream:
        yield io.BufferedReader(_Gunzip(stream), _SAMPLE) if stream.peek(2).startswith(b"\x1f\x8b") else stream


def _sample(stream: io.BufferedReader) -> bytes:
    """The first stretch that says anything about the encoding. ASCII says nothing, unless it is spread out by NULs."""
    sample = stream.read(_SAMPLE)
    if b"\0" not in sample[:4]:
        while sample and sample.isascii():
            sample = stream.read(_SAMPLE)
    return sample + stream.read(_SAMPLE)


def _encoding(sample: bytes) -> str:
    # chardet rules an encoding out for one bad byte, so one damaged record would garble all the others.
    pieces = [piece for piece in sample.replace(b"\n", b'"').split(b'"') if not piece.isascii()]
    sound = sum(piece.decode(errors="ignore").encode() == piece for piece in pieces)
    if 2 * sound >= len(pieces) and b"\0" not in sample[:4]:
        return "utf-8-sig"
    import chardet

    if b"\0" not in sample:
        sample = _LONG_ASCII.sub(rb"\1", _CUT_RECORD.sub(b"", sample))
    found = chardet.detect(sample, include_encodings=_ENCODINGS.split(), compat_names=False)
    return found["encoding"] or "utf-8-sig"
