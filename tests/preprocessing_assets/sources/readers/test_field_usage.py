import json

from preprocessing_assets.sources.readers import read_batch
from preprocessing_assets.sources.readers.field_usage import FieldUsage
from resources.settings import Settings

STORY = "The pier gave way in the night. Crews worked until dawn, and the ferry will use the old slipway this week."


def usage_of(root, record, **settings):
    (root / "news-a").mkdir(exist_ok=True)
    (root / "news-a/a.json").write_text(json.dumps(record))
    list(read_batch(root, Settings(home=root, **settings), usage=(usage := FieldUsage())))
    return dict(usage.counts["news-a"])


def test_a_full_text_under_an_unknown_name_shows_until_it_is_mapped(tmp_path):
    record = {"rank": 7, "id": "7", "summary": STORY[:31], "parts": [{"wording": STORY}], "date": "2024-03-05"}
    record |= {"user": {"bio": STORY}, "comments": [{"text": f"Who pays? {STORY}"}]}
    assert usage_of(tmp_path, record) == dict.fromkeys(
        [
            *(("text", "summary"), ("time", "date"), ("id", "id"), ("unused", "parts.wording")),
            *(("text", "text"), ("time", "(none)"), ("id", "(none)")),  # of the comment
        ],
        1,
    )
    mapped = usage_of(tmp_path, record, fields={"news": {"text": "parts.wording"}})
    assert ("text", "parts.wording") in mapped
    assert "unused" not in dict(mapped.keys())


def test_a_rejected_record_shows_its_unused_text(tmp_path):
    assert usage_of(tmp_path, {"id": 7, "wording": STORY}) == {("unused", "wording"): 1}
