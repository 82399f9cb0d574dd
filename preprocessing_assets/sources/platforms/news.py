"""Articles from NewsAPI, news-please, newspaper, WordPress, feeds and GDELT, or as whole HTML pages in a field."""

import re

from preprocessing_assets.sources.cleaning import clean
from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.drafts.plain import map_plain
from preprocessing_assets.sources.fields.ids import parent_text
from preprocessing_assets.sources.fields.names import Record, dig, first_text, name_of, paths_in, text_of
from preprocessing_assets.sources.fields.times import as_utc, exact_first
from preprocessing_assets.sources.markup.page import is_page, map_page

_CUT_MARK = re.compile(r"(?:</?[a-z]*+(?=…))?(…?) ?\[\+\d+ chars\]$")  # the cut may fall in a tag
_EXCERPT_END = re.compile(r"\s*\[(?:&hellip;|&#8230;|…|\.\.\.)\](?=\s*(?:</p>\s*)?$)")
_PAGE_TITLE = re.compile("<PAGE_TITLE>(.*?)</PAGE_TITLE>")
_FEED_KEYS = ("feed_url", "feedUrl", "feed_link", "feed_id", "feedId", "feed", "feed_name", "feed_title")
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
    if draft.lead and "[" in draft.lead:
        draft.lead = _EXCERPT_END.sub("…", draft.lead)
    if not article.keys().isdisjoint(_FEED_KEYS):
        draft.scope = first_text([article[key] for key in _FEED_KEYS if key in article])
    if "date_gmt" in article:
        _from_wordpress(draft, article)
    elif "title_detail" in article or "updated_parsed" in article or "published_parsed" in article:
        _from_feed(draft, article)
    elif "DocumentIdentifier" in article or "MobileURL" in article:
        _from_gdelt(draft, article)
    if is_page(draft.text):
        page = map_page(draft.text)
        draft.text, draft.title, draft.author = page.text, draft.title or page.title, draft.author or page.author
        draft.cleaner, draft.problem = page.cleaner, draft.problem or page.problem
        draft.times = exact_first(draft.times + page.times)
        draft.url = draft.url or page.url
    return draft


def _from_wordpress(draft: Draft, post: Record) -> None:
    """`author` is a number, and `parent` may be the page above this one."""
    names = (dig(post, "_embedded", "author"), dig(post, "yoast_head_json", "author"), post.get("author_name"))
    draft.author = next(filter(None, map(name_of, names)), draft.author)
    if parent_text(post.get("post")) and not draft.title:  # a comment
        draft.thread = post["post"]
    else:
        draft.parent = None


def _from_feed(draft: Draft, entry: Record) -> None:
    """feedparser gives each time as written, and as a list of numbers in UTC. Atom may have only `updated`."""
    draft.scope = draft.scope or text_of(dig(entry, "title_detail", "base"))
    parsed = entry.get("published_parsed") or (not draft.times and entry.get("updated_parsed"))
    if isinstance(parsed, list) and len(parsed) >= 6:
        draft.times.append("{}-{}-{} {}:{}:{} UTC".format(*parsed))
    draft.times = draft.times or draft.edited


def _from_gdelt(draft: Draft, row: Record) -> None:
    """A row of its knowledge graph or of a list of articles. Its times are in UTC."""
    draft.url = draft.url or text_of(row.get("DocumentIdentifier"))
    draft.title = draft.title or "".join(_PAGE_TITLE.findall(text_of(row.get("Extras"))))
    draft.times = [f"{time}Z" if str(time).isdecimal() else as_utc(time) for time in draft.times]


def _letters(text: str) -> str:
    """NewsAPI's content is often the start of its description, less the characters that are not ASCII."""
    return _NOT_ASCII_LETTERS.sub("", clean(text))
