"""Turn a file's bytes into text, whatever its encoding and whether or not it is compressed."""

import bz2
import codecs
import gzip
import io
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import Any, TextIO
from zipfile import Path as Member

from resources.errors import UserError

MAX_EXPANSION = 300
FREE_EXPANSION = 32 << 20
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # of old Office files, and of encrypted ones
_DECLARATION = re.compile(rb"""(?:charset|<\?xml[^>]*encoding)=["']?([\w-]+)""", re.I)
_BZIP2 = re.compile(rb"BZh[1-9]1AY&SY")
# Browsers read these names as the larger encoding, and pages count on that.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "iso8859-1": "cp1252", "shift_jis": "cp932"}
_BLOCK = 64 << 10
_SAMPLES = 15
_HIGH_BYTES = re.compile(rb"[\x80-\xff]+")
# Windows' ellipsis, quotes, bullet, dashes, trade mark and no-break space. On a Mac or in DOS, these bytes are letters.
_WINDOWS_MARKS = bytes([0x85, *range(0x91, 0x98), 0x99, 0xA0])
_SMALL = "".join(letter for letter in map(chr, range(0xDF, 0x180)) if letter.islower())
# An accented letter or a mark, in a place where a Western language has it.
_WESTERN = re.compile(
    rf"(?<=[a-zA-Z{_SMALL}])[{_SMALL}’]|[{_SMALL}](?=[a-z])|(?<![a-zA-Z])[À-Ý“‘«„¿¡](?=[a-zA-Z])"
    r"|(?<= )[àé–—](?= )|(?<=[a-z.,!?])[”»…](?![a-z])|[£€](?=\d)"
)
_FOREIGN_WORD = re.compile(rb"[\x80-\xff][0-9@-~\x80-\xff]*")
# An accented letter before a plain one is also a Chinese character, but a rare one. So a word that may be Chinese
# has two high bytes in a row, or one of Big5's everyday characters.
_MAY_BE_CHINESE = {
    "gb18030": re.compile(rb"[\x80-\xff]{2}"),
    "cp950": re.compile(rb"[\x80-\xff]{2}|[\xa1\xa4-\xc6][@-~]"),
}
_TELLING_CHARACTERS = 8  # different ones. With fewer, chardet often takes Chinese for another script.
_KANA = re.compile("[ぁ-ヿ]{2}")
_SIGNS = frozenset("ªµº")  # which Unicode counts as small letters
_BETWEEN_WORDS = re.compile(
    rf"""[\x00-@\[-`{{-\x7f{_WINDOWS_MARKS.decode("cp1252")}]  # punctuation, digits and spaces
    | (?<=\d)[°¼½¾](?![^\x00-\x7f])                             # 25°C
    | (?<=[a-zA-Z])´(?=[a-z])                                   # it´s
    | (?<![^\x00-@])[¡¿«](?=[a-zA-Z]{{3}})                      # ¡Hola
    """,
    re.X,
)
_VALUE_END = re.compile(rb'\n|",')  # of a line, a JSON string or a quoted cell; never part of a longer character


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
        return stream.read(_BLOCK).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")


def declared_encoding(markup: bytes) -> str | None:
    """The encoding that an XML or HTML file, or a Content-Type header, names."""
    found = _DECLARATION.search(markup, 0, 2048)
    return found[1].decode() if found else None


def decode(data: bytes, declared: str | None = None) -> str:
    """Text that may declare its encoding. UTF-8 comes first, since saving a file again leaves the declaration."""
    for name in ("utf-8-sig", declared) if declared and b"\0" not in data[:100] else ():
        with suppress(UnicodeError, LookupError):  # the declaration is wrong, so detect the encoding
            return data.decode(_SUPERSETS.get(codecs.lookup(name).name, name))
    return data.decode(_encoding(io.BufferedReader(io.BytesIO(data))), errors="replace")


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
        yield io.BufferedReader(_Unpacker(stream, kind), _BLOCK) if kind else stream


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
    samples = list(islice(filterfalse(bytes.isascii, values), _SAMPLES))
    for encoding, confidence in map(_detect, samples):
        votes[encoding] += 1 + confidence  # which breaks ties
    named = max(votes, key=votes.__getitem__)
    if named == "utf-8-sig":
        return named
    sample = b"\n".join(samples)
    return _unless_chinese(sample, _legacy_encoding(sample[:_BLOCK], named))


def _unless_chinese(sample: bytes, named: str) -> str:
    """The encoding named, if the sample could not just as well be Chinese. Raises UserError if too little tells."""
    words = _FOREIGN_WORD.findall(sample)
    bare = b" ".join(words)  # without the English around them, which would outweigh them
    readings = (bare.decode(name, "replace") for name, sign in _MAY_BE_CHINESE.items() if all(map(sign.search, words)))
    chinese, reading = [text for text in readings if "\ufffd" not in text], bare.decode(named, "replace")
    if "\ufffd" not in bare.decode("gb2312", "replace"):  # Big5 text seldom fits it, and chardet can mix the two up
        del chinese[1:]
    if not chinese or reading in chinese or _reads_as_words(sample, named):
        return named
    if sum(not character.isascii() for character in set(chinese[0])) >= _TELLING_CHARACTERS:
        return _detect(bare[:_BLOCK])[0]
    choices = " or ".join(repr(text[:12]) for text in (*chinese, reading))
    raise UserError(f"too few characters tell the encoding: they may be {choices}. Save the file as UTF-8")


def _reads_as_words(sample: bytes, encoding: str) -> bool:
    """Whether all that is not ASCII looks like Größe, Киев or フェリー. Misread Chinese looks like ±±¾© or ХЕИэ."""
    text = sample.decode(encoding, "replace")
    if encoding == "cp932":  # not EUC-JP, whose kana have the bytes of common characters in Big5
        return bool(_KANA.search(text))
    return all(map(_is_word, filterfalse(str.isascii, _BETWEEN_WORDS.split(text))))


def _is_word(word: str) -> bool:
    plain = sum(map(str.isascii, word))
    is_cased = word.islower() or word.istitle() or (word.isupper() and plain > 3)
    is_long = len(word) + plain > 3  # a shorter word may come about by chance
    return word.isalpha() and _SIGNS.isdisjoint(word) and is_cased and is_long


def _legacy_encoding(sample: bytes, named: str) -> str:
    """The code page of Excel's "CSV (Macintosh)" or "CSV (MS-DOS)", if it reads far better than the one named.

    chardet can look for these too, but then takes short Windows texts for them.
    """
    runs = _HIGH_BYTES.findall(sample)
    if sum(map(len, runs)) > 1.3 * len(runs):  # in Western text, most accented letters stand alone
        return named
    telling = sample.translate(None, _WINDOWS_MARKS)  # or "storm—the" would be read as "stormóthe"
    high_bytes = sum(map(len, _HIGH_BYTES.findall(telling)))

    def fit(encoding: str) -> float:
        return len(_WESTERN.findall(telling.decode(encoding, "replace"))) / max(high_bytes, 1)

    best = max(("mac_roman", "cp850"), key=fit)
    return best if fit(best) >= 0.8 and fit(named) <= 0.5 else named


def _detect(sample: bytes) -> tuple[str, float]:
    if b"\0" not in sample and b"\x1b" not in sample:  # which are the signs of UTF-16 and of ISO 2022
        with suppress(UnicodeDecodeError):  # valid UTF-8 spares the time that chardet takes to load
            codecs.getincrementaldecoder("utf-8")().decode(sample, final=len(sample) < _BLOCK)
            return "utf-8-sig", 1.0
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
