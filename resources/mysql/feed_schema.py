"""The tables of the feeds that are polled."""

from sqlalchemy import Boolean, Integer

from resources.mysql.columns import LongText, Time, column, key, table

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

# One row per version of an item that a feed gave. It outlasts the item's batch, so that a removed item stays away.
T_Feed_Item = table(
    "T_Feed_Item",
    key("item"),
    key("version"),
    column("has_page", Boolean),  # it was delivered with its page's text
    column("page_tries", Integer),
)
