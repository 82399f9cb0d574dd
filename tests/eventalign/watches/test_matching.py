"""Which texts a watch's query matches, with the real gazetteer and text model."""

from functools import cache

import pytest

from alignment_assets.fingerprint import analysis
from alignment_assets.fingerprint.analysis import names_with
from eventalign.watches.matching import Matcher, Text, translate_query
from resources.models.text import TextModel
from resources.settings import Settings

MODEL = TextModel(Settings.model_fields["text_model"].default)
TEXTS = {
    "quake": "Two strong earthquakes shook Taipei on Monday, and trains were halted.",
    "地震": "台灣今晨發生強烈地震，高鐵暫停。",
    "drill": "Schools in Tokyo held an earthquake drill.",
    "bridge": "常泰长江大桥正式通车。",
    "tariffs": "The United States raised tariffs on steel, and Iraq protested.",
    "关税": "美国宣布对钢铁加征关税，贸易战升级。",
    "ferry": "A ferry sank off Cebu.",
    "渡轮": "一艘渡轮在宿务附近沉没。",
    "裁员": "这家车企宣布裁员三千人。",
}


@cache
def text(name):
    (found,) = analysis.analyse([analysis.Text(TEXTS[name])])
    return Text.of(TEXTS[name], found.entities)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("earthquake", "quake 地震 drill"),
        ("地震", "quake 地震 drill"),
        ("earthquake in Taiwan", "quake 地震"),
        ("台湾地震", "quake 地震"),
        ("earthquake -drill", "quake 地震"),
        ("earthquake -(drill OR 台湾)", ""),
        ('"earthquake"', "quake drill"),
        ('"earthquake drill" OR 大桥', "drill bridge"),
        ("US tariffs", "tariffs 关税"),
        ('"United States"', "tariffs 关税"),
        ("trade war", "关税"),
        ("bridge collapse", ""),
        ("伊朗", ""),
        ("ferry", "ferry 渡轮"),
        ("渡輪", "ferry 渡轮"),
        ("layoffs", "裁员"),
        ("", " ".join(TEXTS)),
    ],
)
def test_a_query_matches_in_both_languages(query, expected):
    matcher = Matcher(query, translate_query(query, MODEL, names_with(())), names_with(()))
    assert [name for name in TEXTS if matcher.matches(text(name))] == expected.split()


def test_a_word_without_a_translation_is_listed_and_a_name_is_not():
    assert translate_query("doomscrolling New York 2024", MODEL, names_with(())) == {"doomscrolling": []}
