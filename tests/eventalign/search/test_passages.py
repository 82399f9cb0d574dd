import random
import time

from hypothesis import given, settings
from hypothesis import strategies as st
from semantic_text_splitter import TextSplitter

from eventalign.search.passages import PART_BYTES, PIECE, cut, parts_of, place_of
from resources.models.text import word_model
from resources.models.transformer import transformer
from resources.settings import Settings

MODEL = Settings.model_fields["text_model"].default
BITS = ["The quay flooded. ", "码头被淹了。", "没有标点的长句", "\n\n", "\n", "x" * 90, "🌊", "naïve, ", "ﷺ", " "]


def assert_covers(text, spans):
    seen = {offset for span in spans for offset in range(span.start, span.start + len(span.text))}
    assert all(text[span.start :].startswith(span.text) for span in spans)
    assert not [character for offset, character in enumerate(text) if offset not in seen and not character.isspace()]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.lists(st.sampled_from(BITS), min_size=1, max_size=120).map("".join), min_size=1, max_size=4))
def test_the_model_reads_all_of_the_text_and_no_passage_crosses_a_section(sections):
    text = "".join(sections)
    outline = [[len("".join(sections[:n])), n + 1, f"Part {n}"] for n in range(len(sections))]
    spans = list(cut(text, outline, transformer(MODEL).splitter))
    assert_covers(text, spans)
    for span in spans:
        assert len(word_model(MODEL).tokenizer.encode(span.text).ids) <= 128
        last = span.start + len(span.text) - 1
        assert place_of(span.start, outline) == place_of(last, outline) == (span.page, span.section)


def test_headings_go_with_the_text_that_follows_them():
    text = "Report\n\nQuays\n\n" + "The quay flooded. " * 9 + "\n\nEnd"
    spans = list(cut(text, [[0, 1, "Report"], [8, 1, "Quays"], [len(text) - 3, 2, "End"]], TextSplitter(40)))
    assert_covers(text, spans)
    assert spans[0] == (0, "Report\n\nQuays\n\nThe quay flooded.", 1, "Quays")
    assert spans[-1][1:] == ("End", 2, "End")


def test_chinese_is_cut_at_its_full_stops_with_overlap():
    text = "".join(f"第{n}号码头今天被海水淹没了。" for n in range(60))
    spans = list(cut(text, None, transformer(MODEL).splitter))
    assert len(spans) > 3
    assert all(span.text.startswith("第") and span.text.endswith("。") for span in spans)
    assert spans[1].start < len(spans[0].text)


def test_a_section_longer_than_a_piece_loses_nothing_and_breaks_no_word():
    text = " ".join(f"word{n}" for n in range(PIECE // 3))
    spans = list(cut(text, None, TextSplitter(300, 40)))
    assert_covers(text, spans)
    assert {word for span in spans for word in span.text.split()} == set(text.split())


def test_chinese_without_punctuation_is_cut_whole_and_as_quickly_as_prose():
    words = random.Random(0).choices(["河水", "决堤", "市场", "居民", "转移", "消防员", "连夜", "的"], k=50_000)
    seconds = []
    for text in ("".join(word + "。" * (n % 10 == 0) for n, word in enumerate(words)), "".join(words)):
        began = time.thread_time()
        parts = list(parts_of(text, None))
        seconds.append(time.thread_time() - began)
        assert "".join(part.text for part in parts) == text
        assert max(len(part.text.encode()) for part in parts) <= PART_BYTES
    assert seconds[1] < 10 * seconds[0] + 0.2
