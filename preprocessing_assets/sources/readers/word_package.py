"""Open the zip that a Word file is, within limits."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

from preprocessing_assets.sources.readers.decoding import OLE_SIGNATURE
from resources.errors import UserError

MAX_EXPANDED_BYTES = 1 << 30
MAX_XML_BYTES = 100 << 20
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def parse_part(package: zipfile.ZipFile, name: str) -> Any:
    from lxml import etree

    try:
        return etree.fromstring(package.read(name), etree.XMLParser(resolve_entities=False, huge_tree=True))
    except KeyError, etree.XMLSyntaxError, zipfile.BadZipFile, zlib.error, RuntimeError:  # the last is for a password
        raise UserError("it is corrupt, or not a Word document") from None


def open_package(path: Path) -> zipfile.ZipFile:
    with path.open("rb") as stream:
        if stream.read(4) == OLE_SIGNATURE:
            if "EncryptedPackage".encode("utf-16-le") in stream.read():
                raise UserError("it is encrypted; save a copy without the password")
            raise UserError("it is in Word's old .doc format; save it as .docx")
    try:
        return check_package(zipfile.ZipFile(path))
    except zipfile.BadZipFile:
        raise UserError("it is corrupt, or not a Word document") from None


def check_package(package: zipfile.ZipFile) -> zipfile.ZipFile:
    # zipfile reads no more than the size that an entry declares.
    parts = package.infolist()
    xml = [part for part in parts if part.filename.endswith((".xml", ".rels"))]
    for what, some, limit in (("it", parts, MAX_EXPANDED_BYTES), ("its XML", xml, MAX_XML_BYTES)):
        if sum(part.file_size for part in some) > limit:
            package.close()
            raise UserError(f"{what} expands to more than {limit >> 20} MB, the limit")
    return package
