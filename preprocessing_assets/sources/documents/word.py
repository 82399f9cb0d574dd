"""Read a Word document, with its tables, footnotes and pictures."""

import zipfile
from pathlib import Path
from xml.etree import ElementTree

from preprocessing_assets.sources.cleaning import clean_plain
from preprocessing_assets.sources.documents.content import Content, choose_pictures, from_markdown
from resources.errors import UserError

MAX_EXPANDED_BYTES = 1 << 30
MAX_XML_BYTES = 100 << 20
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp")


def read_word(path: Path) -> Content:
    import mammoth
    from markdownify import markdownify

    with _open(path) as package, path.open("rb") as stream:
        # Pictures are taken from the package instead, so that a linked one is never fetched.
        html = mammoth.convert_to_html(
            stream, style_map="p.Title => h1:fresh", include_embedded_style_map=False, convert_image=lambda image: []
        ).value
        # Word styles parts of words, where Markdown's marks would stay in the text. The arrow ends each footnote.
        markdown = markdownify(
            html.replace(">↑</a>", "></a>"), strip=["a", "strong", "em"], heading_style="atx", table_infer_header=True
        )
        content = from_markdown("mammoth", "It is a Word document.", {None: markdown}, _words)
        # Shorter names first puts image2 before image10.
        names = sorted(package.namelist(), key=lambda name: (len(Path(name).stem), name))
        pictures = [name for name in names if "media/" in name and name.lower().endswith(_PICTURE_SUFFIXES)]
        content.pictures = choose_pictures(map(package.read, pictures), content.warnings)
        if "docProps/core.xml" in names:
            properties = ElementTree.fromstring(package.read("docProps/core.xml"))
            content.title = content.title or properties.findtext(f"{_DUBLIN_CORE}title")
            content.author = properties.findtext(f"{_DUBLIN_CORE}creator")
    return content


def _words(markdown: str) -> str:
    """A tag in this Markdown is one that the author typed, and only stars and underscores are escaped."""
    return clean_plain(markdown.replace("\\*", "*").replace("\\_", "_"))


def _open(path: Path) -> zipfile.ZipFile:
    with path.open("rb") as stream:
        if stream.read(4) == _OLE_SIGNATURE:
            if "EncryptedPackage".encode("utf-16-le") in stream.read():
                raise UserError("it is encrypted; save a copy without the password")
            raise UserError("it is in Word's old .doc format; save it as .docx")
    try:
        package = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise UserError("it is corrupt, or not a Word document") from None
    # zipfile reads no more than the size that an entry declares.
    parts = package.infolist()
    xml = [part for part in parts if part.filename.endswith((".xml", ".rels"))]
    for what, some, limit in (("it", parts, MAX_EXPANDED_BYTES), ("its XML", xml, MAX_XML_BYTES)):
        if sum(part.file_size for part in some) > limit:
            package.close()
            raise UserError(f"{what} expands to more than {limit >> 20} MB, the limit")
    return package
