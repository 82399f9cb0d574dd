"""Turn a file's bytes into text, whatever its encoding and whether or not it is compressed."""

import bz2
import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO
from zipfile import Path as Member

from preprocessing_assets.sources.readers.charsets import BLOCK, encoding_of
from resources.errors import UserError

MAX_EXPANSION = 300
FREE_EXPANSION = 32 << 20
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # of old Office files, and of encrypted ones
_DECLARATION = re.compile(rb"""(?:charset|<\?xml[^>]*encoding)=["']?([\w-]+)""", re.I)
_BZIP2 = re.compile(rb"BZh[1-9]1AY&SY")
# Browsers read these names as the larger encoding, and pages count on that.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "iso8859-1": "cp1252", "shift_jis": "cp932"}


class _Unpacker(io.RawIOBase):
    """Stops at damaged data and records the error. Raising it would discard the good text in the buffers above."""

    def __init__(self, packed: io.BufferedReader, kind: str) -> None:
        self.packed, self.kind = packed, kind
        self.unpacked = gzip.GzipFile(fileobj=packed) if kind == "gzip" else bz2.BZ2File(packed)
        self.damage: str | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        check_expansion(self.unpacked.tell(), self.packed.tell())
        try:
            return 0 if self.damage else self.unpacked.readinto1(buffer)
        except (EOFError, zlib.error, OSError) as error:
            if getattr(error, "errno", None):  # the disk's fault, not the file's
                raise
            self.damage = f"the {self.kind} data is damaged or cut short ({error})"
            return 0


def check_expansion(unpacked: int, packed: int) -> None:
    if unpacked > max(FREE_EXPANSION, MAX_EXPANSION * packed):
        raise UserError(f"the file expands to more than {MAX_EXPANSION} times its size")


def first_bytes(path: Path) -> bytes:
    """The file's start, to tell its format by. Its ASCII reads the same in UTF-16 and after a byte-order mark."""
    with _open_bytes(path) as stream:
        return stream.read(BLOCK).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")


def declared_encoding(markup: bytes) -> str | None:
    """The encoding that an XML or HTML file, or a Content-Type header, names."""
    found = _DECLARATION.search(markup, 0, 2048)
    return found[1].decode() if found else None


def decode(data: bytes, declared: str | None = None) -> str:
    """Text that may declare its encoding. UTF-8 comes first, since saving a file again leaves the declaration."""
    for name in ("utf-8-sig", declared) if declared and b"\0" not in data[:100] else ():
        with suppress(UnicodeError, LookupError):  # the declaration is wrong, so detect the encoding
            return data.decode(_SUPERSETS.get(codecs.lookup(name).name, name))
    return data.decode(encoding_of(io.BufferedReader(io.BytesIO(data))), errors="replace")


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
        encoding = encoding_of(stream)
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, encoding, errors="replace")
        yield text


@contextmanager
def open_bytes(path: Path | Member) -> Iterator[io.BufferedReader]:
    """The file, unpacked. Damaged gzip or bzip2 data raises UserError on leaving."""
    with _open_bytes(path) as stream:
        yield stream
        if isinstance(raw := getattr(stream, "raw", None), _Unpacker) and raw.damage:
            raise UserError(raw.damage)


@contextmanager
def _open_bytes(path: Path | Member) -> Iterator[io.BufferedReader]:
    stream: Any
    with path.open("rb") as stream:
        start = stream.peek(10)
        kind = "gzip" if start.startswith(b"\x1f\x8b") else "bzip2" if _BZIP2.match(start) else None
        yield io.BufferedReader(_Unpacker(stream, kind), BLOCK) if kind else stream
