"""Search, sources and collections through the command, the API and the pages, on a home that is not indexed yet."""

import io
import json
import re
from html import unescape
from itertools import product
from threading import Thread

import pytest
import uvicorn
from click.testing import CliRunner
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright

from eventalign.cli import cli
from eventalign.search.collections import create_collection, list_documents, upload
from eventalign.web.app import create_app
from resources.home import open_home
from resources.settings import Settings
from tests.drawn_documents import two_columns
from tests.driving import materialise, take_in, write_batch
from tests.servers import free_port, program, wait_for

ZH = {"Accept-Language": "zh"}
SUBJECTS = "The council|A bank|The airline|A school|The union|A hospital|The museum|A court|The port|A mine"
DEEDS = (
    "raised its prices|closed for repairs|opened a new wing|cut two hundred jobs|won an award|lost a lawsuit|"
    "named a new chief|reported a loss|was hit by a strike|held an open day|was fined|delayed its plans|"
    "moved to the coast|sold its land|changed its hours|asked for money|hired more staff|had a power cut|"
    "marked fifty years|was flooded"
)
NEWS = {
    "Ash grounds flights": "A volcano erupted on Sunday, and its ash forced the island's airport to shut.",
    "Blaze in Hamburg": "A warehouse fire burned all night in Hamburg.",
    "Blaze in Leeds": "A warehouse fire burned all night in Leeds.",
    "Depot burns": "Fire destroyed a warehouse in Cork.",
    "汉堡仓库起火": "德国汉堡一座仓库发生火灾，大火燃烧了一整夜。",
}
FILLER = "The committee met again on the budget, and heard the treasurer at length. "
SECTIONS = {"1 Grain": "barley", "2 Fruit": "quinces", "3 Fish": "turbot", "4 Stone": "basalt"}


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    others = [f"{who} {what} this week." for who, what in product(SUBJECTS.split("|"), DEEDS.split("|"))]
    news = [{"id": n, "text": text} for n, text in enumerate(others)]
    news += [{"id": title, "title": title, "text": text} for title, text in NEWS.items()]
    news.append({"id": "long", "title": "Okapi" + " =" * 500_000, "text": "An okapi escaped."})
    write_batch(folder / "wire", news=news)
    pages = [{f"{page + 1}.{n} Minutes": FILLER * 8 for n in range(1, 5)} for page in range(10)]
    pages.append({heading: f"The estate sells {word} at the weekly market. " * 6 for heading, word in SECTIONS.items()})
    (folder / "wire/documents").mkdir()
    (folder / "wire/documents/estate.pdf").write_bytes(two_columns(pages))
    with open_home(Settings(home=folder / "home", upload_mb=1)) as home:
        take_in(home, folder / "wire")
        yield home


@pytest.fixture(scope="module")
def client(desk):
    return TestClient(create_app(desk), base_url="http://localhost")


def hits(client, q, **options):
    return client.get("/api/search", params={"q": q, **options}).json()["items"]


def test_the_other_language_is_found_before_indexing_and_the_backlog_is_told(client):
    answer = client.get("/api/search", params={"q": "火山喷发导致机场关闭"}).json()
    first, second, *_ = answer["items"]
    assert first["title"] == "Ash grounds flights"
    assert first["score"] > 0.5 > second["score"]
    assert answer["waiting"] > 200
    assert f"{answer['waiting']} sources are still being indexed" in client.get("/search?q=火山").text
    assert f"{answer['waiting']} 条来源仍在建立索引" in client.get("/search?q=火山", headers=ZH).text


def test_a_pasted_sentence_with_a_quotation_finds_the_other_language(client):
    found = hits(client, '"A warehouse fire burned all night in Hamburg," the police said.')
    assert {"Blaze in Hamburg", "汉堡仓库起火"} <= {hit["title"] for hit in found[:4]}


def test_nonsense_finds_nothing(client):
    assert "Nothing found" in client.get("/search?q=xqzjk+wvvpt").text


def test_the_command_takes_operators_as_a_shell_passes_them(desk, monkeypatch):
    monkeypatch.setenv("EVENTALIGN_HOME", str(desk.settings.home))

    def search(*arguments):
        return CliRunner().invoke(cli, ["search", *arguments, "--json"])

    for arguments in (["warehouse fire", "-hamburg"], ['"warehouse fire" -Hamburg']):
        assert [hit["title"] for hit in json.loads(search(*arguments).stdout)] == ["Blaze in Leeds"]
    assert "No such option" in search("fire", "--knd", "events").stderr
    assert "Usage" in search("-h").stdout


def test_the_page_marks_what_is_wanted_and_keeps_a_query_that_it_refuses(client):
    page = client.get("/search", params={"q": "Cork OR Leeds -Hamburg"}).text
    assert set(re.findall("<mark>(.*?)</mark>", page)) == {"Cork", "Leeds"}
    refused = client.get("/search?q=-Hamburg", headers=ZH)
    assert refused.status_code == 400
    assert "请加上要查找的词" in refused.text and 'value="-Hamburg"' in refused.text


@pytest.mark.parametrize("kind", ["sources", "passages", "events"])
def test_an_excluded_name_is_excluded_in_both_languages(client, kind):
    def snippets(q):
        return " ".join(hit["snippet"] for hit in hits(client, q, kind=kind))

    assert "汉堡" in snippets("仓库火灾")
    assert not re.search("汉堡|Hamburg", found := snippets("warehouse fire -Hamburg") + snippets("仓库火灾 -汉堡"))
    assert "warehouse" in found


def test_an_event_is_named_in_the_reader_s_language(client):
    (hit,) = hits(client, '"volcano erupted"')
    client.put(f"/api/events/{hit['event_id']}/title", json={"title": "火山灰令航班停飞", "language": "zh"})
    for url in (f"/sources/{hit['source_id']}", '/search?kind=events&q="volcano erupted"'):
        assert ">火山灰令航班停飞</a>" in client.get(url, headers=ZH).text
        assert "火山灰令航班停飞" not in client.get(url).text


def test_each_column_of_a_pdf_keeps_its_sections(client):
    for heading, word in SECTIONS.items():
        best = hits(client, word, kind="passages")[0]
        assert (best["page"], best["section"]) == (11, heading)
        text = client.get(f"/api/sources/{best['source_id']}").json()["text"]
        assert text[best["start"] : best["end"]].split() == best["snippet"].split()


@pytest.fixture(scope="module")
def served(desk):
    server = uvicorn.Server(uvicorn.Config(create_app(desk), port=free_port(), log_level="warning"))
    (thread := Thread(target=server.run)).start()
    try:
        wait_for(lambda: server.started)
        yield f"http://127.0.0.1:{server.config.port}"
    finally:
        server.should_exit = True
        thread.join()


def test_in_a_browser_at_desktop_and_phone_width(served):
    with sync_playwright() as driver, driver.chromium.launch(executable_path=program("chromium")) as browser:
        page = browser.new_page(base_url=served)
        search_with_the_longest_query(page)
        open_a_hit_at_its_passage(page)
        page.set_viewport_size({"width": 390, "height": 800})
        see_the_active_filters_and_then_the_brief(page)


def search_with_the_longest_query(page):
    page.goto("/search")
    for query in ("的" * 4993 + " turbot", "turbot"):
        page.get_by_role("searchbox").fill(query)
        with page.expect_navigation(timeout=120_000):  # the first search loads the model
            page.keyboard.press("Enter")
        expect(page).to_have_title(re.compile(f"^{query[:6]}"))
        expect(page.get_by_role("searchbox")).to_have_value(query)
        expect(page.locator(".hit", has_text="page ")).to_have_count(1)


def open_a_hit_at_its_passage(page):
    page.locator(".hit", has_text="sells turbot").locator("h3 a").click()
    expect(page.locator("#passage")).to_have_text("page 11 · § 3 Fish")
    expect(page.locator("mark", has_text="turbot")).to_be_in_viewport()
    page.get_by_text("Show the whole text").click()
    expect(page.get_by_text("1.1 Minutes", exact=True)).to_be_attached()
    expect(page.locator("mark", has_text="turbot")).to_be_in_viewport()


def see_the_active_filters_and_then_the_brief(page):
    page.goto("/?mention=Leeds")
    expect(page.get_by_label("Mentions")).to_be_hidden()
    expect(page.locator(".active .chip", has_text="Leeds")).to_be_in_viewport()
    page.locator(".event h3 a").first.click()
    for part in ("> section > *", ".facts"):
        expect(page.locator(f".brief {part}").first).to_be_in_viewport()


def test_a_query_past_the_limit_is_refused(client):
    assert "at most 5000 characters" in client.get("/api/search", params={"q": "x" * 5001}).json()["detail"]


def test_a_huge_title_is_shortened_everywhere_but_in_its_own_record(client):
    hit = hits(client, "okapi")[0]
    source, event = f"/sources/{hit['source_id']}", f"/events/{hit['event_id']}"
    searches = (f"{api}/search?q=okapi&kind={k}" for api in ("", "/api") for k in ("sources", "passages", "events"))
    for url in (source, event, f"/api{event}/sources", "/?limit=1000", "/api/sources?limit=1000", *searches):
        page = client.get(url).text
        assert "Okapi" in page and len(page) < 500_000, url
    assert len(client.get(f"/api{source}").json()["title"]) > 10**6


def test_a_file_that_is_too_large_loses_no_other(desk, client):
    create_collection(desk, "mixed")
    sizes = {"first.txt": 900_000, "huge.txt": 3_000_000, "last.txt": 900_001}
    files = [("file", (name, b"a" * size)) for name, size in sizes.items()]
    try:
        answer = client.post("/collections/mixed/documents", files=files, headers=ZH)
        assert "huge.txt 超过 1 MB（设置项 upload_mb）。其余文件已接收。" in answer.text
        assert {document.filename for document in list_documents(desk, "mixed")} == {"first.txt", "last.txt"}
        two = client.post("/api/collections/mixed/documents", files=[("file", (f"{n}.txt", b"a")) for n in "ab"])
        assert "request of its own" in two.json()["detail"]
    finally:
        client.delete("/api/collections/mixed")


def test_each_collection_shows_its_own_name_for_a_file(desk, client):
    names = {"Zoo": "keepers", "Park": "wardens"}
    for collection, name in names.items():
        create_collection(desk, collection)
        materialise(desk, upload(desk, collection, f"{name}.txt", io.BytesIO(b"One quagga escaped on Monday.")).batch)
    for collection, name in names.items():
        assert [hit["title"] for hit in hits(client, "quagga", collection=collection)] == [name]
        for url in (f"/collections/{collection}", f"/search?q=quagga&collection={collection}"):
            page = client.get(unescape(re.findall('href="(/sources/[^"]+)"', client.get(url).text)[0])).text
            assert f">{name}</h1>" in page and f"<dd>documents/{name}.txt" in page
