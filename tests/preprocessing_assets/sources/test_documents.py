import html
import io
import random
import subprocess
import sys
import zipfile
from datetime import UTC, datetime

import docx
import pymupdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from preprocessing_assets.sources import documents
from preprocessing_assets.sources.documents import read_documents
from preprocessing_assets.sources.documents.content import MAX_PICTURES, from_markdown
from preprocessing_assets.sources.documents.pdf_layout import Block, heading_lines, page_markdown
from preprocessing_assets.sources.records import Reject
from resources.settings import Settings
from resources.workers import stop_idle_workers
from tests.drawn_documents import two_columns
from tests.drawn_media import draw_text, encode
from tests.tiny_clip import draw_shape

ENGLISH = "The river broke its banks on Tuesday and flooded the old market."
CHINESE = "河水周二决堤，老市场被淹，三百名居民已经转移。"
PHOTO = encode(draw_shape("red", "circle"))


@pytest.fixture
def read(tmp_path):
    def read(name, data, **options):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        [result] = read_documents(tmp_path, [name], Settings(home=tmp_path, **options))
        return result

    return read


def pdf(*pages, **options):
    """A page is a line of text, or an image that fills it."""
    with pymupdf.open() as document:
        for content in pages:
            if isinstance(content, str):
                page = document.new_page()
                page.insert_text((72, 200), content, fontname="helv" if content.isascii() else "china-s")
            else:
                page = document.new_page(width=content.width, height=content.height)
                page.insert_image(page.rect, stream=encode(content))
        return document.tobytes(**options)


def report():
    """Two pages with a running head, a photo and an icon. The right column is stored before the left."""
    with pymupdf.open() as document:
        for number in (1, 2):
            page = document.new_page()
            page.insert_text((72, 30), "Harbour Council bulletin", fontsize=8)
            page.insert_text((295, 815), str(number), fontsize=8)
            page.insert_textbox((310, 130, 540, 400), f"Right column {number}. " + f"{ENGLISH} " * 9)
            page.insert_textbox((60, 130, 290, 400), f"Left column {number}. " + f"{ENGLISH} " * 9)
        document[0].insert_text((170, 100), "Flood at the old market", fontsize=24, fontname="hebo")
        document[0].insert_image((72, 450, 272, 650), stream=PHOTO)
        document[1].insert_image((72, 450, 92, 470), stream=encode(draw_shape("blue", "square", side=32)))
        return document.tobytes()


def package(**parts):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in parts.items():
            archive.writestr(f"word/{name}.xml", data)
    return stream.getvalue()


def save(document):
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("written", "day"), [("D:20240506090000+02'00'", "2024-05-06"), ("D:19800101000000Z", None), ("last May", None)]
)
def test_the_day_of_a_file_is_kept_as_a_hint_and_not_as_its_publication(read, monkeypatch, written, day):
    monkeypatch.setattr(documents.pdf, "find_spec", lambda name: name != "mineru")
    with pymupdf.open(stream=pdf(ENGLISH)) as document:
        document.set_metadata({"creationDate": written})
        source = read("a.pdf", document.tobytes())
    assert (source.details.get("saved_on"), source.published_at) == (day, None)


def test_importing_loads_no_parser():
    script = "import sys, preprocessing_assets.sources.documents; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "PIL", "pymupdf", "mineru", "av", "mammoth", "httpx", "trafilatura"} & set(loaded)


FAILING_MINERU = """
import os, time, types

def parse(path, **_):
    if path.stem == "raises":
        raise KeyError("boom")
    if path.stem == "crashes":
        os._exit(3)
    if path.stem == "hangs":
        time.sleep(600)
    return types.SimpleNamespace(structured_content=lambda: {"pages": []})
"""


def test_pymupdf_takes_over_from_mineru(read, tmp_path, monkeypatch, request):
    (tmp_path / "site/mineru").mkdir(parents=True)
    (tmp_path / "site/mineru/__init__.py").touch()
    (tmp_path / "site/mineru/parser.py").write_text(FAILING_MINERU)
    monkeypatch.syspath_prepend(tmp_path / "site")
    stop_idle_workers()
    request.addfinalizer(stop_idle_workers)
    reasons = {
        "crashes": "crashed",
        "raises": "KeyError: 'boom'",
        "blank": "returned nothing",
        "hangs": "parse_seconds",
    }
    for name, reason in reasons.items():
        source = read(f"{name}.pdf", pdf(ENGLISH), parse_seconds=6 if name == "hangs" else 300)
        assert (source.tweet_topic, source.details["parser"]) == (ENGLISH, "pymupdf")
        assert reason in source.details["parser_reason"]


@pytest.mark.parametrize("parser", ["mineru", "pymupdf"])
def test_a_pdf_is_read_in_order_with_its_photo(read, monkeypatch, parser):
    if parser == "mineru":
        pytest.importorskip("mineru")
    else:
        monkeypatch.setitem(sys.modules, "mineru", None)
    source = read("report.pdf", report())
    text = source.tweet_topic
    places = [text.index(f"{side} column {number}") for number in (1, 2) for side in ("Left", "Right")]
    assert places == sorted(places)
    assert text.count("bulletin") == 1
    assert source.title == "Flood at the old market"
    assert source.details["parser"] == parser
    assert ("not installed" in source.details["parser_reason"]) == (parser == "pymupdf")
    assert source.details["outline"][-1] == [places[2], 2, source.title]
    assert "# " in source.details["markdown"]
    assert [media.file for media in source.media if media.data] == ["report.pdf"]


@pytest.mark.parametrize(
    "headings", [["1 Grain", "2 Fruit", "3 Fish", "4 Stone"], ["一、粮食", "二、水果", "三、渔业", "四、石材"]]
)
def test_two_columns_keep_their_sections_whichever_worker_reads_them(read, monkeypatch, headings):
    monkeypatch.setattr(documents.pdf, "PAGES_AT_ONCE", 1)
    text = f"{ENGLISH} " if headings[0].isascii() else CHINESE
    source = read("a.pdf", two_columns([{heading: f"{n}{text * 6}" for n, heading in enumerate(headings)}] * 2))
    assert [entry[1:] for entry in source.details["outline"]] == [[page, h] for page in (1, 2) for h in headings]
    for n, (offset, _, heading) in enumerate(source.details["outline"]):
        assert source.tweet_topic.startswith(f"{heading}\n\n{n % 4}", offset)


def test_late_pages_of_a_long_pdf_are_analysed_only_if_they_are_more_than_plain_text(read, monkeypatch):
    monkeypatch.setattr(documents.pdf, "ANALYSED_PAGES", 0)
    with pymupdf.open(stream=report()) as document:
        for _ in range(2):
            page = document.new_page(1)
            page.insert_text((72, 30), "Harbour Council bulletin", fontsize=8)
            page.insert_text((72, 100), "Repairs", fontsize=20)
            page.insert_text((72, 140), "The quay was rein-\nforced on Friday.\n渡轮", fontname="china-s")
        page = document.new_page()
        for cell in range(9):
            page.insert_text((72 + 150 * (cell % 3), 200 + 20 * (cell // 3)), f"Pier {cell}")
        source = read("long.pdf", document.tobytes())
    assert source.details["parser_reason"].endswith("read pages 1, 4-5. PyMuPDF read the plain text of pages 2-3.")
    assert source.tweet_topic.count("Harbour Council bulletin") == 1
    assert source.tweet_topic.count("Repairs\n\nThe quay was reinforced on Friday.") == 2
    assert [3, "Repairs"] in [entry[1:] for entry in source.details["outline"]]
    assert "Pier 8" in source.tweet_topic


def test_what_is_no_pair_of_columns_keeps_its_order():
    def paragraph(name, left, top, right):
        return Block("text", f"{name} {ENGLISH * 2}", left, top, right, top + 10)

    below_a_heading = [paragraph("a", 0, 0, 45), paragraph("b", 55, 0, 100), Block("title", "## c", 0, 20, 10, 22)]
    below_a_heading += [paragraph("d", 0, 30, 45), paragraph("e", 55, 30, 100)]
    with_notes = [paragraph(f"{top}", left, top, right) for top in (0, 20) for left, right in ((0, 20), (50, 100))]
    for blocks in (below_a_heading, with_notes):
        assert page_markdown(blocks, set()).split("\n\n") == [block.markdown for block in blocks]


@pytest.mark.parametrize(
    ("text", "section"),
    [
        ("**References** Ada wrote.", "References"),
        ("2.1 Sampling", "2.1 Sampling"),
        ("**Note** Ada wrote.", None),
        ("1. Buy milk", None),
    ],
)
def test_a_heading_that_the_parser_took_for_text_is_found(text, section):
    markdown = page_markdown([Block("text", text), Block("text", ENGLISH * 2)], set())
    assert from_markdown("test", "", {1: markdown}).outline[-1].section == section


@pytest.mark.parametrize(
    ("heading", "text"), [("Results", f"Results show that {ENGLISH * 2}"), ("结论", f"结论是{CHINESE * 3}")]
)
def test_a_paragraph_that_opens_with_its_heading_s_word_stays_whole(heading, text):
    lines = heading_lines(f"{heading}\n{text}")
    for blocks in ([Block("title", f"## {heading}"), Block("text", text)], [Block("text", f"{heading} {text}")]):
        assert page_markdown(blocks, set(), lines) == f"## {heading}\n\n{text}"


def test_only_pages_without_usable_text_go_through_ocr(read):
    source = read("mixed.pdf", pdf(CHINESE, draw_text("Bridge closed until Friday", (192, 192)), "", ENGLISH))
    assert source.tweet_topic == f"{CHINESE}\n\nBridge closed until Friday\n\n{ENGLISH}"
    assert source.details["parser"].endswith("+ocr")
    assert source.details["parser_reason"].endswith("usable text on page 2.")
    assert [page for _, page, _ in source.details["outline"]] == [1, 2, 4]


@pytest.mark.parametrize("stand_in", [lambda code: 0xFFFD, lambda code: ord("!\"#$&'*+:;<=>?@"[code % 15])])
def test_a_font_that_maps_to_nonsense_goes_through_ocr(read, stand_in):
    with pymupdf.open() as document:
        page = document.new_page(width=360, height=260)
        page.insert_text((10, 30), ENGLISH)
        pairs = " ".join(f"<{code:02x}> <{stand_in(code):04x}>" for code in range(33, 127))
        table = document.get_new_xref()
        document.update_object(table, "<<>>")
        cmap = f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange 94 beginbfchar {pairs} endbfchar endcmap"
        document.update_stream(table, cmap.encode())
        document.xref_set_key(page.get_fonts()[0][0], "ToUnicode", f"{table} 0 R")
        source = read("font.pdf", document.tobytes())
    assert (source.details["parser"], source.tweet_topic) == ("ocr", ENGLISH)


def test_pages_past_the_limit_of_ocr_are_named(read, monkeypatch):
    monkeypatch.setattr("preprocessing_assets.sources.documents.pdf.MAX_OCR_PAGES", 0)
    scan = draw_text(ENGLISH)
    source = read("long.pdf", pdf(scan, scan, ENGLISH, scan))
    assert source.tweet_topic == ENGLISH
    assert source.warnings[0].endswith("left pages 1-2, 4 unread")


def test_a_pdf_of_one_photo_is_kept(read):
    source = read("photo.pdf", pdf(draw_shape("red", "triangle")))
    assert len(source.media) == 1


def test_mineru_stays_offline_whatever_its_own_configuration(monkeypatch):
    pytest.importorskip("mineru")
    from preprocessing_assets.sources.documents.pdf_parsers import _MINERU_OFFLINE

    script = "from mineru.config import config as c; print(c.model.source, any(dict(c.llm_aided.features).values()))"
    for name, value in {"MINERU_LLM_AIDED_FEATURES_TITLE_LEVELING": "true", **_MINERU_OFFLINE}.items():
        monkeypatch.setenv(name, value)
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["local", "False"]


def test_a_word_document_gives_headings_tables_and_pictures(read):
    document = docx.Document()
    document.core_properties.author = "Harbour Council"
    document.add_heading("Flood report", 0)
    document.add_paragraph("Costs rose by 2*3 in flood_zone_a; e").add_run("very").bold = True
    document.add_heading("损失", 2)
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["District", "Homes", "东区", "120"], strict=True):
        cell.text = text
    document.add_picture(io.BytesIO(PHOTO))
    document.add_picture(io.BytesIO(encode(draw_shape("blue", "square", side=32))))
    document.add_picture(io.BytesIO(encode(draw_shape("blue", "square").resize((1200, 150)))))
    document.add_paragraph(CHINESE)
    source = read("report.DOCX", save(document))
    opening = "Flood report\n\nCosts rose by 2*3 in flood_zone_a; every\n\n"
    assert source.tweet_topic == f"{opening}损失\n\nDistrict Homes\n东区 120\n\n{CHINESE}"
    assert source.details["outline"] == [[0, None, "Flood report"], [len(opening), None, "损失"]]
    assert (source.title, source.author, len(source.media)) == ("Flood report", "Harbour Council", 1)


def test_a_document_about_html_keeps_its_words(read):
    text = "Put <p>Hi</p> before <script>go()</script>, and write &lt; for the sign."
    document = docx.Document()
    document.add_paragraph(text)
    assert read("a.docx", save(document)).tweet_topic == text
    assert read("a.html", f"<html><body><p>{html.escape(text)}</p></body></html>").tweet_topic == text
    assert read("a.md", f"<b>Note</b>\n\n```\n{text}\n```").tweet_topic == f"Note\n\n{text}"
    assert read("a.txt", html.escape(text)).tweet_topic == text


@pytest.mark.parametrize("name", ["a.docx", "a.pdf"])
def test_random_damage_never_passes_for_a_fault_of_ours(read, name, monkeypatch):
    monkeypatch.setattr(documents.pdf, "find_spec", lambda parser: parser != "mineru")  # it is slow to load
    monkeypatch.setattr(documents.pdf, "MAX_OCR_PAGES", 0)
    document = docx.Document()
    document.add_paragraph(ENGLISH)
    sound, chance = save(document) if name == "a.docx" else pdf(ENGLISH), random.Random(0)
    results = []
    for _ in range(12):
        start = chance.randrange(len(sound))
        results.append(read(name, sound[:start] + chance.randbytes(40) + sound[start + 50 :]))
    assert any(isinstance(result, Reject) or result.warnings for result in results)


def test_pictures_are_capped(read):
    document = docx.Document()
    document.add_paragraph(ENGLISH)
    for seed in range(MAX_PICTURES + 2):
        document.add_picture(io.BytesIO(encode(draw_shape("red", "circle", seed))))
    assert len(read("album.docx", save(document)).media) == MAX_PICTURES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_markdown_however_it_was_saved(read, encoding, newline):
    text = f"---\ntitle: '洪水'\ndraft: no\n---\n**{CHINESE}**\n\n"
    text += "损失\n---\n[详情](https://example.org/a)\n\n```\n# 注释\n```\n"
    source = read("a.md", text.replace("\n", newline).encode(encoding))
    assert source.tweet_topic == f"洪水\n\n{CHINESE}\n\n损失\n\n详情\n\n注释"
    assert source.title == "洪水"
    assert [section for *_, section in source.details["outline"]] == ["洪水", "损失"]


def test_text_and_html(read):
    assert read("a.txt", f"Flood\n{ENGLISH}").title == "Flood"
    assert read("notes.txt", ENGLISH).title == "notes"
    story = " ".join([ENGLISH] * 5)
    page = f"<html><title>Flood</title><nav><a href='/'>Home</a></nav><article><p>{story}</p></article></html>"
    assert read("a.html", page).tweet_topic == f"Flood\n\n{story}"


def test_a_stated_time_is_taken_unless_it_is_ambiguous(read):
    page = f'<html><meta name="date" content="2024-03-05 16:30"><p>{ENGLISH}</p></html>'
    assert read("a.html", page, timezone="Asia/Shanghai").published_at == datetime(2024, 3, 5, 8, 30, tzinfo=UTC)
    source = read("a.md", f"---\ndate: 03/05/2024\n---\n{ENGLISH}")
    assert (source.published_at, source.tweet_topic) == (None, ENGLISH)
    assert "03/05/2024" in source.warnings[0]


def test_trailing_spaces_do_not_hide_a_table(read):
    assert read("a.md", "| a | b |  \n|---|---| \n| 1 | 2 | \n").tweet_topic == "a b\n1 2"


def test_a_document_is_known_by_its_content(read):
    first, other, copy = read("a.txt", ENGLISH), read("a.txt", CHINESE), read("b.txt", ENGLISH)
    assert first.source_id == copy.source_id != other.source_id
    assert (copy.source_type, copy.original_id) == ("document", "b.txt")


def test_each_bad_file_is_one_reject_that_names_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_TEXT_BYTES", 1 << 20)
    ole = b"\xd0\xcf\x11\xe0" + bytes(500)
    files = {
        "locked.pdf": (pdf(ENGLISH, encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="secret"), "encrypted"),
        "cut.pdf": (pdf(ENGLISH)[:40], "corrupt"),
        "page.pdf": (b"<html><body>Not found</body></html>", "not a PDF"),
        "blank.pdf": (pdf(""), "empty"),
        "none.pdf": (b"", "empty"),
        "locked.docx": (ole + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        "old.docx": (ole, "old .doc format"),
        "cut.docx": (save(docx.Document())[:2000], "corrupt"),
        "broken.docx": (package(document="<w:document"), "damaged"),
        "bomb.docx": (package(document=bytes(101 << 20)), "expands to more than 100 MB"),
        "dense.docx": (package(document="<w:p/>" * 1_000_001), "1,000,000 tags, the limit"),
        "wordy.docx": (package(document="word " * (6 << 20)), "pass 25 MB"),
        "blank.md": (b" \n\n", "empty"),
        "binary.txt": (PHOTO, "not text"),
        "long.txt": (b"word " * (1 << 18), "larger than 1 MB"),
    }
    for name, (data, _) in files.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "good.txt").write_text(ENGLISH)
    *rejects, good = read_documents(tmp_path, [*files, "good.txt"], Settings(home=tmp_path))
    for reject, (name, (_, cause)) in zip(rejects, files.items(), strict=True):
        assert isinstance(reject, Reject)
        assert (reject.file, reject.line) == (name, None)
        assert cause in reject.reason, name
    assert good.tweet_topic == ENGLISH


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["# One", "## 二", "===", "text", "", "```", "|a|", "\0", "\r", "<p>"]))))
def test_the_outline_points_at_the_start_of_each_page(pages):
    markdown = {number: "\n".join([f"page{number}", *lines]) for number, lines in enumerate(pages, 1)}
    content = from_markdown("test", "", markdown)
    offsets = [offset for offset, _, _ in content.outline]
    assert offsets == sorted(set(offsets))
    for number in markdown:
        start = next(offset for offset, page, _ in content.outline if page == number)
        assert content.text.startswith(f"page{number}", start)


def test_word_gives_the_files_embedded_in_it_in_their_places(read):
    inner, outer = docx.Document(), docx.Document()
    inner.add_paragraph("From Word")
    mime = "MIME-Version: 1.0\nContent-Type: text/html; charset=gbk\nContent-Transfer-Encoding: quoted-printable\n\n"
    chunks = {
        "a.mht": f"{mime}<html><head><title>No</title></head><p>=C2=EB=CD=B7 <b>sh</b>ut</p>".encode(),
        "b.htm": "<style>p {}</style><p>Café</p>".encode("utf-16"),
        "c.rtf": rb"{\rtf1 From RTF\par}",
        "d.docx": save(inner),
        "e.txt": b"1 <b 2",
    }
    for name, data in chunks.items():
        part = docx.opc.part.Part(docx.opc.packuri.PackURI(f"/word/{name}"), "application/octet-stream", data)
        link = outer.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.A_F_CHUNK)
        chunk = docx.oxml.OxmlElement("w:altChunk", {docx.oxml.ns.qn("r:id"): link})
        outer.add_paragraph(name[0])._p.addnext(chunk)
    expected = ["a", "码头 shut", "b", "Café", "c", "From RTF", "d", "From Word", "e", "1 <b 2"]
    assert read("a.docx", save(outer)).tweet_topic.split("\n\n") == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("⻓江⼤桥⻔⼝，⼗⼾居⺠", "长江大桥门口，十户居民"), ("這⼗⼾", "這十戶")]
)
def test_radicals_from_a_pdf_become_characters(text, expected):
    assert from_markdown("pymupdf", "", {1: text}).text == expected
