"""The tables of the feeds that are polled."""

from sqlalchemy import Boolean, Integer

from resources.mysql.columns import Id, LongText, Time, column, key, table

# One row per feed that a command added. config.yaml may list more.
T_Feed = table("T_Feed", key("feed_id"), column("url", LongText), column("full_text", Boolean))

# One row per feed that has been polled.
T_Feed_State = table(
    "T_Feed_State",
    key("feed_id"),
    column("title", LongText, null=True),
    # The server's validators, for a conditional request.
    column("etag", LongText, null=True),
    column("last_modified", LongText, null=True),
    column("polled_at", Time),
    column("retry_at", Time, null=True),  # the server asked to be left alone until then
    column("failures", Integer),  # in a row
    column("problem", LongText, null=True),
    column("delivered", Integer),  # items, ever
    column("delivered_at", Time, null=True),
)

# One row per feed and version of an item. It outlasts the item's batch, so that a removed item stays away.
T_Polled_Item = table(
    "T_Polled_Item",
    key("feed_id"),
    key("item", index=True),
    key("version"),  # stamp of its title and its time of change
    column("text", Id, null=True),  # stamp of the feed's text, as it was delivered
    column("page", Id, null=True),  # likewise, of its page's text
    column("has_page", Boolean),  # its page has been read since it got this version
    column("page_tries", Integer),
    column("unlisted_at", Time, null=True),  # when its feed was first seen without it
)
