"""Articles and web pages from NewsAPI, news-please and newspaper, or as whole HTML pages in a field."""

import re

from preprocessing_assets.sources.cleaning import clean
from preprocessing_assets.sources.fields.names import Record, dig, name_of, paths_in
from preprocessing_assets.sources.platforms.draft import Draft
from preprocessing_assets.sources.platforms.page import is_page, map_page
from preprocessing_assets.sources.platforms.plain import map_plain

_CUT_MARK = re.compile(r"(?:</?[a-z]*+(?=…))?(…?) ?\[\+\d+ chars\]$")  # the cut may fall in a tag
_ENOUGH_LETTERS = 40  # fewer may match by chance: a Chinese text has only its names in ASCII
_NOT_ASCII_LETTERS = re.compile("[^a-zA-Z0-9]+")


def map_article(article: Record) -> Draft:
    draft = map_plain(article)
    if draft.text.endswith(" chars]"):
        draft.text = _CUT_MARK.sub(r"\1", draft.text)
        if (letters := _letters(draft.text)) and len(letters) > _ENOUGH_LETTERS and letters in _letters(draft.lead):
            draft.text = ""
    if draft.title == "[Removed]":
        draft.problem = "NewsAPI has withdrawn this article"
    if meta := article.get("meta_data"):
        # newspaper drops the zone from publish_date, and its `images` has every logo and icon of the page.
        draft.times = [*filter(None, [dig(meta, "article", "published_time")]), *draft.times]
        draft.edited += filter(None, [dig(meta, "article", "modified_time")])
        draft.author = draft.author or name_of(dig(meta, "author"))
        draft.media = list(paths_in([article.get("top_image"), article.get("movies")]))
    if is_page(draft.text):
        page = map_page(draft.text)
        draft.text, draft.title, draft.author = page.text, draft.title or page.title, draft.author or page.author
        draft.cleaner = page.cleaner
        draft.times += page.times
        draft.url = draft.url or page.url
    return draft


def _letters(text: str) -> str:
    """NewsAPI's content is often the start of its description, less the characters that are not ASCII."""
    return _NOT_ASCII_LETTERS.sub("", clean(text))
