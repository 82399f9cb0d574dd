import pytest

ARTICLES = "id,title,url\n1,Pier shut,https://port.example/1\n2,Pier open,https://port.example/2\n"


@pytest.mark.parametrize(
    ("name", "comments"),
    [
        ("news-a/comments.csv", "id,article_id,text\n1,2,At last\n2,1,Again?\n"),
        ("news-a/文章评论.csv", "article_id,text\n2,At last\n1,Again?\n"),
        ("news-a/comments/day1.csv", "url,text\nhttps://port.example/2#c1,At last\nhttps://port.example/1,Again?\n"),
        ("news-comments/a.csv", "comment_id,article_id,text\n1,2,At last\n2,1,Again?\n"),
    ],
)
def test_a_file_of_comments_finds_the_articles_beside_it(read, name, comments):
    sources = {s.tweet_topic: s for s in read({"news-a/articles.csv": ARTICLES, name: comments})}
    assert len({source.source_id for source in sources.values()}) == 4
    assert sources["At last"].parent_source_id == sources["Pier open"].source_id
    assert sources["Again?"].parent_source_id == sources["Pier shut"].source_id


def test_posts_that_only_mention_comments_in_their_name_keep_their_ids(read):
    (post,) = read({"facebook/posts_with_comments.jsonl": [{"post_id": "7", "text": "Pier shut"}]})
    assert (post.original_id, post.parent_source_id) == ("7", None)
