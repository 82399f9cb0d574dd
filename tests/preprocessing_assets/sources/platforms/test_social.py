from datetime import UTC, datetime

import pytest

TIME = datetime(2024, 3, 5, 8, 30, tzinfo=UTC)
WHOLE = "The pier is closed after a crane fell"


def story(source):
    return source.relation, source.tweet_topic[: source.own_length].strip(), source.tweet_topic


def test_v1(read):
    urls = [{"url": "https://t.co/a", "expanded_url": "https://port.example/crane"}]
    first = {"id": 1.0e18, "id_str": "901", "text": "The pier…", "user": {"name": "Desk", "screen_name": "_desk_"}}
    first |= {"created_at": "Tue Mar 05 08:30:00 +0000 2024"}
    first |= {"extended_tweet": {"full_text": f"{WHOLE} https://t.co/a", "entities": {"urls": urls}}}
    quote = {"id_str": "902", "full_text": "Avoid it", "quoted_status": first}
    others = [
        quote,
        {"id_str": "903", "text": "RT @_desk_: The pi…", "retweeted_status": first},
        {
            "id_str": "904",
            "text": "When?",
            "in_reply_to_status_id_str": "901",
            "quoted_status": {"id": 5, "text": "Log"},
        },
        {"id_str": "905", "text": "RT @mei: Avoid it", "retweeted_status": quote, "quoted_status": first},
    ]
    tweet, *sources, notice = read({"twitter/a.jsonl": [first, *others, {"delete": {"status": {"id": 1}}}]})
    assert (tweet.original_id, tweet.author, tweet.published_at, tweet.tweet_topic) == ("901", "_desk_", TIME, WHOLE)
    assert (tweet.url, tweet.links) == ("https://twitter.com/_desk_/status/901", ["https://port.example/crane"])
    assert [story(source) for source in sources] == [
        ("quote", "Avoid it", f"Avoid it\n\n{WHOLE}"),
        ("retweet", "", WHOLE),
        ("reply", "When?", "When?\n\nLog"),
        ("retweet", "", f"Avoid it\n\n{WHOLE}"),
    ]
    assert [source.parent_source_id for source in sources] == [tweet.source_id] * 3 + [sources[0].source_id]
    assert notice.line == 6


def test_v2_page_and_flattened_agree(read):
    first = {"id": "901", "text": "The pier…", "note_tweet": {"text": WHOLE}}
    reference = {"type": "retweeted", "id": "901"}
    retweet = {"id": "902", "text": "RT @desk: The…", "author_id": "7", "created_at": "2024-03-05T08:30:00.000Z"}
    user = {"id": "7", "name": "Mei Lin", "username": "mei"}
    page = {"data": [retweet | {"referenced_tweets": [reference]}], "includes": {"users": [user], "tweets": [first]}}
    flat = retweet | {"author": user, "referenced_tweets": [reference | first]}
    parent, *sources = read({"twitter/a.jsonl": [{"data": first}, page, flat]})
    found = [(*story(source), source.author, source.published_at, source.parent_source_id) for source in sources]
    assert found == [("retweet", "", WHOLE, "mei", TIME, parent.source_id)] * 2


def test_a_retweet_whose_original_is_missing_keeps_its_own_text(read):
    tweet = {"id": "2", "text": "RT @desk: Pier shut", "referenced_tweets": [{"type": "retweeted", "id": "1"}]}
    assert story(read({"twitter/a.jsonl": [tweet]})[0]) == ("retweet", tweet["text"], tweet["text"])


def test_snscrape(read):
    first = {"id": 901, "rawContent": f"{WHOLE} https://t.co/a", "renderedContent": f"{WHOLE} port.example/crane"}
    first |= {"date": "2024-03-05T08:30:00+00:00", "user": {"username": "desk", "displayname": "Desk"}}
    first |= {"outlinks": ["https://port.example/crane"], "tcooutlinks": ["https://t.co/a"]}
    others = [{"id": 902, "content": "So", "quotedTweet": first}, {"id": 903, "content": "Oh", "inReplyToTweetId": 901}]
    tweet, quote, reply = read({"twitter/a.json": [first, *others]})
    assert (tweet.tweet_topic, tweet.author, tweet.published_at, tweet.links) == (
        WHOLE,
        "desk",
        TIME,
        first["outlinks"],
    )
    assert (quote.relation, reply.relation) == ("quote", "reply")
    assert quote.parent_source_id == reply.parent_source_id == tweet.source_id


def test_graph_posts_and_comments_in_every_spelling_of_their_ids(read):
    page, number, first, second = "55501", "1000000001", "2000000001", "2000000002"
    link = {
        "type": "share",
        "title": "Crane falls",
        "url": "https://l.facebook.com/l.php?u=https%3A%2F%2Fport.example&h=1",
    }
    nested = {"id": f"{page}_{number}_{first}", "message": "Anyone hurt?", "from": {"id": "8", "name": "Mei Lin"}}
    post = {"id": f"{page}_{number}", "message": "Pier shut", "created_time": "2024-03-05T08:30:00+0000"}
    post |= {"attachments": {"data": [link]}, "comments": {"data": [nested]}}
    permalink = f"https://www.facebook.com/{page}/posts/{number}/?comment_id={first}"
    comments = [
        {"message": "Anyone hurt?", "permalink_url": permalink},
        {"message": "No", "permalink_url": f"{permalink}&reply_comment_id={second}"},
        {"id": f"{number}_{second}", "message": "No", "parent": {"id": f"{number}_{first}"}},
    ]
    files = {"facebook/a.json": [{post["id"]: post}], "facebook/b.json": [{"data": comments, "paging": {}}]}
    post, nested, same, reply, same_reply = read(files)
    assert story(post) == (None, "Pier shut", "Pier shut\n\nCrane falls")
    assert (post.published_at, post.links, post.warnings, nested.author) == (
        TIME,
        ["https://port.example"],
        [],
        "Mei Lin",
    )
    assert (same.source_id, same_reply.source_id) == (nested.source_id, reply.source_id)
    assert nested.parent_source_id == same.parent_source_id == post.source_id
    assert reply.parent_source_id == same_reply.parent_source_id == nested.source_id


def test_short_facebook_ids_stay_apart(read):
    one, two = read({"facebook/a.bcp": [{"id": "1_1", "message": "Choir"}, {"id": "2_1", "message": "Fair"}]})
    assert one.source_id != two.source_id


@pytest.mark.parametrize("folder", ["twitter", "facebook"])
def test_a_post_about_html_keeps_its_words(read, folder):
    texts = {
        "Why the <script> tag is dangerous": "Why the <script> tag is dangerous",
        "Make it <b>bold</b>": "Make it <b>bold</b>",
        "&lt;img src=x&gt; Leeds fire &lt;/b&gt; &amp;amp;": "<img src=x> Leeds fire </b> &amp;",
    }
    sources = read({f"{folder}/a.json": [{"text": text} for text in texts]})
    assert [source.tweet_topic for source in sources] == list(texts.values())
