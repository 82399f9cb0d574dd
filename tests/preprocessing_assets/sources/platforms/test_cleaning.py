import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from preprocessing_assets.sources.cleaning import clean, clean_post, find_urls


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "<div><style>p{}</style><p>Heard &amp; felt</p><P class='a'>Glass <b>broke</b></P></div>",
            "Heard & felt\n\nGlass broke",
        ),
        ('a<br>b<!-- c --><a href="/x?a>b" download>d</a><img alt src=x.png>', "a\nb d"),
        ("Two points\n<ul>\n<li>The first is cu…", "Two points\n\nThe first is cu…"),
        ("Fire in Leeds.<p>Crews came.<p>It is out.", "Fire in Leeds.\n\nCrews came.\n\nIt is out."),
        ('Fire broke out <img src="a.jpg" width="300"> in Leeds', "Fire broke out in Leeds"),
        ("Fire<script>track()</script> in <style>.a{color:red}</style> Leeds", "Fire in Leeds"),
        ("Dam &amp;quot;safe&amp;quot;, it&amp;#8217;s said", 'Dam "safe", it’s said'),
        ('Fire. &lt;a href="https://a.example"&gt;More&lt;/a&gt;', "Fire. More"),
        ("<table><tr><td>a</td><td>b</td></tr></table>", "a b"),
        ("&lt;p&gt;Dam &amp;quot;safe&amp;quot;&lt;/p&gt;", 'Dam "safe"'),
        (
            '## Update ##\n**Levee** *holds*, `see` [the map](https://example.org/a_(b) "t")',
            "Update\nLevee holds, see the map",
        ),
        ("![pier](img/a.png) ***all*** __clear__ ~~now~~", "pier all clear now"),
        ("> said\n- one\n* two\n\n---\n\n```py\ncode\n```", "said\none\ntwo\n\ncode"),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "a b\n1 2"),
        ("详见http://t.cn/A6x北京**地震**了", "详见北京地震了"),
        ("See https://zh.example.org/wiki/地震 or (www.example.org/a). pic.twitter.com/abc http:/…", "See or ."),
        ("**Pier shut<br>None hurt**", "Pier shut\nNone hurt"),
        ("\x1b[32mCafe\u0301\x1b[0m", "Café"),
        ("main\0 burst\ud83d\r\n\r\n\r\nchild\x92s\xa0party", "main burst\n\nchild’s party"),
    ],
)
def test_markup_goes(text, words):
    assert clean(text) == words


@pytest.mark.parametrize(
    "text",
    [
        "Turnout was < 40% and costs > 3 million",
        "if a<b and c>d <3 <Breaking> <快讯>",
        "#flood #地震# @_river_ @a__b snake_case_name",
        "3 * 4 * 5, 2*3*4, f**k this s**t",
        "R&D in A&region; awww.so cute",
        "> 3 dead\n- 5 degrees",
        "[快讯](组图) [sic](again)",
        "👩\u200d🚒 𠮷野",
    ],
)
def test_plain_text_stays(text):
    assert clean(text) == text


ABOUT_TAGS = [
    "The <script> tag broke the site",
    "<script> tags considered harmful",
    "They inject <script>alert(1)</script> into forms",
    "Wrap it in <b> and </b> tags, and end the line with a <br> tag",
    'It sent <img src="x" onerror="go()"> to everyone',
    "为什么<script>标签很危险",
    "用<p>标签分段，用<br>标签换行",
    "Use <br> to break lines, <script>alert(1)</script> is bad",
]


@pytest.mark.parametrize("cleaner", [clean, clean_post])
@pytest.mark.parametrize("text", ABOUT_TAGS)
def test_a_tag_that_is_talked_about_stays(cleaner, text):
    assert cleaner(text) == text
    assert cleaner(html.escape(text)) == text


@pytest.mark.parametrize("cleaner", [clean, clean_post])
def test_escaped_text_is_decoded_once(cleaner):
    assert cleaner("&lt;img src=x&gt; Leeds fire") == "<img src=x> Leeds fire"
    assert cleaner("Write &amp;lt; for &lt;, as in a &lt;/div&gt;") == "Write &lt; for <, as in a </div>"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["<p>", "</p>", "<br>", "<script>", "</script>", "&amp;", "&lt;", "fire"]), min_size=1))
def test_an_escaped_post_comes_back_as_it_was_written(parts):
    assert clean_post(html.escape(text := " ".join(parts))) == text


def test_a_post_that_was_scraped_as_html_loses_its_markup():
    assert clean_post('Fire in <a href="/hashtag/leeds">#Leeds</a><br>Stay in') == "Fire in #Leeds\nStay in"
    assert clean_post("<p>Fire in <b>Leeds</b></p>") == clean_post("<b>Fire</b> in Leeds") == "Fire in Leeds"
    assert clean_post("利兹<em>大火</em>现场") == "利兹大火现场"
    assert clean_post("大火<span><img alt=[泪] src=https://a.example/a.png></span>") == "大火"
    assert clean_post("Fire <br> in <br> Leeds") == "Fire\nin\nLeeds"


def test_find_urls():
    text = '<a href="https://a.example/?x=1&amp;y=2">a</a> https://b.example/b. https://c.example/cu…'
    assert find_urls(text) == ["https://a.example/?x=1&y=2", "https://b.example/b"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"<>&;#*_`[]()| \n\0\ud83da地", "&#0;", "&#xd83d;", "<p>", "http://"])).map("".join))
def test_any_text_can_be_stored(text):
    words = clean(text)
    assert b"\0" not in words.encode()
    assert words == words.strip()
    assert "\n\n\n" not in words
