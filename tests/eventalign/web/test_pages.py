"""The pages: every link leads somewhere, in both languages, and users' text stays text."""

import re
from html import unescape

import pytest
from babel.messages.extract import extract_from_dir
from markupsafe import Markup

from alignment_assets.events import corrections
from eventalign.web.rendering import FOLDER, marked
from eventalign.web.translation import catalogue, stored_texts, translate
from resources.home import open_home
from tests.driving import export, take_in, write_batch
from tests.eventalign.web.conftest import double_click, fill, settings_in
from tests.servers import new_database

STARTS = ["/", "/login", "/search?q=fire+script", "/?source_type=news&place=Germany&since=2024-03-01"]


def crawl(client, language="en"):
    """The text of every page that links lead to. A query is tried with only one id or place."""
    pages, waiting, shapes = {}, list(STARTS), set()
    while waiting:
        url = waiting.pop()
        shape = re.sub(r"(?<=place=)[^&]+|\b[a-z]?[0-9a-f]{15,}|(?<=entities/)[^/]+", "", url) if "?" in url else url
        if shape in shapes:
            continue
        shapes.add(shape)
        response = client.get(url, headers={"Accept-Language": language})
        assert response.status_code == 200, url
        is_page = "html" in response.headers["content-type"] and "content-disposition" not in response.headers
        pages[url] = response.text if is_page else ""
        links = re.findall(r'(?:href|src)="(/[^"#]*)', pages[url])
        waiting += [unescape(link) for link in links if not link.startswith("/language")]
    return pages


@pytest.mark.parametrize(
    ("language", "heading"), [("en-GB", "Why it is here"), ("fr,zh-CN;q=0.9,en;q=0.8", "归入依据")]
)
def test_every_page_renders_with_users_text_as_text(client, ids, language, heading):
    pages = crawl(client, language)
    assert heading in pages[f"/sources/{ids['fire0'][0]}"]
    assert "&lt;script&gt;" in pages[f"/events/{ids['fire0'][1]}"]
    assert "wire &lt;b&gt;#1?" in pages["/batches"]
    everything = "".join(pages.values())
    assert not re.search(r"<script>|<img src=x|<b>#|=\"javascript:|href=\"data:|style=", everything)
    outside = set(re.findall(r'(\w+)="(?:https?:)?//([^/]+)', everything))
    assert ("href", "example.org") in outside <= {("href", "example.org"), ("href", "www.wikidata.org")}


def test_an_empty_home_says_what_to_do(home, connect):
    assert "eventalign demo" in crawl(connect(home))["/"]


@pytest.mark.parametrize("server", ["mysql", "postgresql"])
def test_the_pages_work_on_other_databases(request, server, connect, tmp_path):
    with open_home(settings_in(tmp_path, database_url=new_database(request.getfixturevalue(server)))) as home:
        fill(home, tmp_path / "wire")
        client, (one, other, _) = connect(home), export(home, "events")
        client.post(f"/events/{one['event_id']}/story", data={"other": other["event_id"]})
        client.post(f"/sources/{one['core_id']}/move", data={"origin": one["event_id"], "other": one["event_id"]})
        pages = crawl(client)
        assert pages["/corrections"].count("/undo") == 2
        for event in export(home, "events"):
            assert "Sources per" in pages[f"/events/{event['event_id']}"]
        assert "+3" in pages["/?order=growth"]


def test_the_catalogue_has_the_templates_texts_and_no_others():
    extracted = extract_from_dir(FOLDER / "templates", [("*.html", "jinja2")], {"*.html": {"silent": "false"}})
    entries = [entry for entry in catalogue("zh", "pages") if entry.id]
    assert {entry.id for entry in entries} == {text for _, _, text, _, _ in extracted}
    for entry in entries:
        english, chinese = (entry.id[-1], *entry.string) if entry.pluralizable else (entry.id, entry.string)
        assert chinese and not entry.fuzzy, english
        assert set(re.findall(r"%\(\w+\)s", chinese)) == set(re.findall(r"%\(\w+\)s", english))


def test_no_message_of_the_catalogue_hides_another_or_lacks_a_placeholder():
    for english, chinese in stored_texts("zh").items():
        assert set(re.findall(r"{\w+}", chinese)) <= set(re.findall(r"{\w+}", english))
        if "{" in english:
            assert translate(re.sub(r"{\w+}", "7", english), "zh") == re.sub(r"{\w+}", "7", chinese)


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        (
            "de, EN-us;q=0.8, zh;q=0.5",
            ["<span>5 – 6 Mar 2024<", "<span>20 Mar 2024<", "5 Mar 2024, 16:00", "4 sources"],
        ),
        ("zh-Hant-TW", ["<span>2024年3月5日 – 6日<", "<span>2024年3月20日<", "2024年3月5日 16:00", "4 条来源"]),
    ],
)
def test_dates_and_plurals_follow_the_language_and_the_home_s_zone(client, ids, language, expected):
    urls = "/", f"/events/{ids['flood0'][1]}"
    pages = "".join(client.get(url, headers={"Accept-Language": language}).text for url in urls).replace("\u2009", " ")
    assert [text for text in expected if text not in pages] == []


@pytest.mark.parametrize(
    ("url", "fields", "message"),
    [
        ("/events/x1", None, "没有事件 x1。可用 `eventalign events` 列出全部。"),
        ("/sources/x1", None, "没有来源 x1。"),
        ("/entities/<b>{id}", None, "没有实体 &lt;b&gt;{id}。"),
        ("/batches/news", None, "没有名为 news 的批次。"),
        ("/collections/St. Ives", None, "没有名为 St. Ives 的文档库。"),
        ("/?min_size=0&limit=x", None, "limit：须为整数。min_size：不能小于 1。"),
        ("/collections", {"name": "a/b"}, "文档库的名称须为 1 至 100 个字符，不能含换行或斜杠。"),
        ("/corrections/999/undo", {}, "没有可撤销的第 999 号修正。"),
    ],
)
def test_errors_are_in_the_readers_language(client, url, fields, message):
    page = client.request("GET" if fields is None else "POST", url, data=fields, headers={"Accept-Language": "zh"})
    assert message in page.text


def test_stored_messages_are_in_the_readers_language(home, connect, tmp_path):
    record = {"id": 1, "title": "Dam gates opened at Orra", "date": "03/04/2024", "image": "gone.png"}
    take_in(home, write_batch(tmp_path / "wire", news=[record, "{cut", {"id": 2}]))
    (home.settings.receive_dir / "loose.txt").touch()
    english, chinese = (unescape("".join(crawl(connect(home), language).values())) for language in ("en", "zh"))
    for message, translation in {
        "founded while aligning wire": "对齐 wire 时：成为事件的首条来源",
        "could have its day or its month first": "时间 '03/04/2024' 无法确定日和月的先后；",
        "is not an image or video": "'gone.png' 不是批次中的图片或视频",
        "broken or cut-off JSON": "JSON 损坏或不完整",
        "no text, media, link or parent": "（现有字段：'id'）",
        "receive folder; a batch is a folder": "文件；批次必须是文件夹",
    }.items():
        assert message in english and message not in chinese and translation in chinese


def test_the_chosen_language_wins_over_the_browsers(newsroom, connect):
    page = connect(newsroom).get("/language/zh?next=/batches", headers={"Accept-Language": "en"})
    assert page.url.path == "/batches" and "<h1>批次</h1>" in page.text


def test_marking_escapes_and_takes_whole_words():
    assert marked("<b>Fire</b> firemen 大火灾", "fire 火灾 (") == Markup(
        "&lt;b&gt;<mark>Fire</mark>&lt;/b&gt; firemen 大<mark>火灾</mark>"
    )


@pytest.mark.parametrize(
    ("form", "fields", "sizes"),
    [
        ("/events/{fire}/merge", {"other": "http://localhost/events/{flood}?role=core"}, [7, 2]),
        ("/events/{fire}/sources", {"action": "move", "source": "{source}", "other": "{flood}"}, [5, 2, 2]),
        ("/events/{fire}/sources", {"action": "split", "source": "{source}", "other": ""}, [4, 2, 2, 1]),
        ("/events/{fire}/sources", {"action": "unbind", "source": "{source}"}, [4, 2, 2]),
        ("/sources/{source}/move", {"other": " {flood} ", "origin": "{fire}"}, [5, 2, 2]),
    ],
)
def test_a_form_sent_twice_corrects_once_and_its_next_page_undoes(client, newsroom, ids, form, fields, sizes):
    names = {"fire": ids["fire1"][1], "flood": ids["flood0"][1], "source": ids["fire1"][0]}
    before = export(newsroom, "bindings")
    page = double_click(client, form.format(**names), {name: value.format(**names) for name, value in fields.items()})
    assert sorted((event["size"] for event in export(newsroom, "events")), reverse=True) == sizes
    (undo,) = re.findall(r'action="(/corrections/\d+/undo)"', page.text)
    double_click(client, undo)
    assert export(newsroom, "bindings") == before


def test_a_page_that_is_out_of_date_changes_nothing_and_is_told_what_changed(client, newsroom, ids):
    (source, fire), flood, strike = ids["fire1"], ids["flood0"][1], ids["strike0"][1]
    made = client.post("/api/corrections/merge", json={"event_ids": [flood, fire]}).json()
    before, title = export(newsroom, "bindings"), client.get(f"/api/events/{flood}").json()["title"]
    for form, fields in (
        *((f"/events/{fire}/sources", {"action": action}) for action in ("unbind", "split", "move")),
        (f"/sources/{source}/move", {"origin": fire}),
        (f"/events/{fire}/merge", {}),
    ):
        page = client.post(form, data=fields | {"source": source, "other": strike})
        assert page.status_code == 409 and f"“{title}”" in unescape(page.text)
    answer = client.post("/api/corrections/move", json={"source_ids": [source], "event_id": None, "origin": fire})
    assert answer.status_code == 409 and f"“{title}”" in answer.json()["detail"]
    assert export(newsroom, "bindings") == before
    client.post(f"/api/corrections/{made['correction']}/undo")


@pytest.mark.parametrize(("kind", "action"), [("move", "unbind"), ("split", "split"), ("merge", None)])
def test_a_change_just_before_a_correction_s_turn_is_noticed(client, newsroom, ids, monkeypatch, kind, action):
    (source, fire), flood, strike = ids["fire1"], ids["flood0"][1], ids["strike0"][1]
    before, merge, correct = export(newsroom, "bindings"), corrections.merge, getattr(corrections, kind)

    def overtaken(*arguments, **options):
        merge(newsroom.db, newsroom.text_model, [flood, fire], "ann")
        return correct(*arguments, **options)

    monkeypatch.setattr(corrections, kind, overtaken)
    fields = {"action": action, "source": source, "other": strike}
    assert client.post(f"/events/{fire}/{'sources' if action else 'merge'}", data=fields).status_code == 409
    corrections.undo(newsroom.db, newsroom.text_model, newsroom.settings, None, "ann")
    assert export(newsroom, "bindings") == before


def test_a_form_that_cannot_work_says_why(client, ids):
    form = f"/events/{ids['fire0'][1]}/sources"
    assert "Choose at least one source." in client.post(form, data={"action": "split"}).text
    assert "Choose the other event first." in client.post(form, data={"action": "move", "source": ids["fire0"][0]}).text


def test_one_refused_file_loses_no_other(home, connect):
    client = connect(home)
    client.post("/collections", data={"name": "files"})
    files = [("file", ("empty.txt", b"")), ("file", ("notes.txt", b"Notes"))]
    assert (
        "empty.txt is empty. The other files were taken."
        in client.post("/collections/files/documents", files=files).text
    )
    page = client.get("/collections/files").text
    assert "notes.txt" in page and "data-refresh" in page
    assert "No collections yet" in client.post("/collections/files/delete").text
