import html
import io
from datetime import UTC, datetime

import docx
import pytest

from preprocessing_assets.sources.records import Reject

TEXT = ["IN the night the pier gave way.", "BY noon 码头 was shut."]
NEXIS = [
    *("Job Number: 1", "1. Pier gives way", "Search Type: Terms and Connectors"),
    *("Pier gives way", "The Port Times", "March 5, 2024 Tuesday 7:00 AM EST", "Late Edition"),
    *("Copyright 2024 Port Times", "Length: 12 words", "Byline: By Ida Marsh", "Body", *TEXT),
    *("Classification", "Language: ENGLISH", "Load-Date: March 6, 2024", "End of Document"),
]
CLASSIC = [
    *("1 of 2 DOCUMENTS", "The Port Times", "March 5, 2024 Tuesday 12:00 PM GMT", "Pier gives way"),
    *("BYLINE: Ida Marsh", "LENGTH: 12 words", *TEXT, "LOAD-DATE: March 6, 2024", "Copyright 2024 Port Times"),
]
FACTIVA = [
    *("Local", "Pier gives way", "Ida Marsh", "12 words", "5 March 2024", "12:00", "The Port Times", "PORTT"),
    *("English", "(c) 2024 Port Times", *TEXT, "Document PORTT00020240305ek3500001"),
]
INDEXED = [
    *("HD", "Pier gives way", "BY", "By Ida Marsh", "WC", "12 words", "PD", "5 March 2024", "ET", "12:00 PM", "SN"),
    *("The Port Times", "CY", "Copyright 2024", "LP", TEXT[0], "TD", TEXT[1], "NS", "gdis : Disasters", "AN"),
    "Document PORTT00020240305ek3500001",
]


def as_docx(paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph[:3]).add_run(paragraph[3:])
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def as_rtf(paragraphs):
    text = "".join(c if c.isascii() else f"\\u{ord(c)}?" for c in "\\par\n".join(paragraphs))
    return f"{{\\rtf1\\ansi{{\\fonttbl{{\\f0 Arial;}}}}{{\\footer Page 1}}\\f0 {text}\\par}}"


def as_html(paragraphs):
    return "<html><head><title>Results</title></head><body>" + "".join(f"<p>{html.escape(p)}</p>" for p in paragraphs)


WRITERS = {"DOCX": as_docx, "rtf": as_rtf, "html": as_html, "TXT": lambda lines: "\r\n\r\n  ".join(lines)}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("article", [NEXIS, CLASSIC, FACTIVA, INDEXED], ids=["nexis", "classic", "factiva", "indexed"])
def test_each_article_is_a_source(read, article, suffix):
    second = [line.replace("gives way", "is mended").replace("500001", "500002") for line in article]
    sources = read({f"news/Files.{suffix}": WRITERS[suffix](article + second[3 if article is NEXIS else 0 :])})
    assert [(s.tweet_topic.split("\n\n"), s.author, s.published_at) for s in sources] == [
        ([title, *TEXT], "Ida Marsh", datetime(2024, 3, 5, 12, tzinfo=UTC))
        for title in ("Pier gives way", "Pier is mended")
    ]
    assert sources[0].source_id != sources[1].source_id


def test_text_that_speaks_of_copyright_is_not_factivas_notice(read):
    head = ["Office burns", "9 words", "5 March 2024", "Port News", "PORTNW", "English"]
    text = ["A fire began.", "The copyright office burned."]
    (source,) = read({"news/a.txt": "\n".join([*head, *text, "Document PORTNW0020240305ek3500001"])})
    assert source.tweet_topic.split("\n\n") == ["Office burns", *text]


def test_factiva_in_chinese_as_a_saved_page(read):
    (source,) = read({
        "news/Factiva.htm": '<html><body><div class="article zhcnArticle"><div>国内新闻及评论版</div>'
        '<div id="hd"><span>码头坍塌</span></div><div class="author">林岚</div><div>9 字</div>'
        "<div>2024 年 3 月 5 日</div><div>港口日报</div><div>PORTCN</div><div>中文 (简体)</div>"
        "<p>码头<b>今晨</b>坍塌。</p><p>文件 PORTCN0020240305ek3500001</p></div></body></html>"
    })  # fmt: skip
    assert (source.tweet_topic, source.author) == ("码头坍塌\n\n码头今晨坍塌。", "林岚")
    assert (source.original_id, source.published_at.day) == ("PORTCN0020240305ek3500001", 5)


@pytest.mark.parametrize("article", [NEXIS, FACTIVA])
def test_a_cut_article_is_a_reject(read, article):
    whole, cut = read({"news/a.txt": "\n".join(article + article[:-2])})
    assert (whole.title, cut) == (
        "Pier gives way",
        Reject("news/a.txt", 2, "the file is cut short within this article"),
    )


def test_other_word_files_stay_documents(read):
    assert [item.source_type for item in read({"news/a.docx": as_docx(["Body", *TEXT])})] == ["document"]
