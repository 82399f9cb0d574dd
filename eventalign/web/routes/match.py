"""The events that a text would join."""

from typing import Annotated

from fastapi import APIRouter, Query

from eventalign.match import Match, match
from eventalign.web.parameters import CurrentHome

api = APIRouter(tags=["events"])
pages = APIRouter()


@api.get("/match", name="match")
def match_text(
    home: CurrentHome,
    text: Annotated[
        str, Query(description="A post, or an article with its title first. The first 3,000 characters are compared.")
    ],
    time: Annotated[
        str | None, Query(description="When it was published, such as 2024-03-05T08:30Z. By default it is undated.")
    ] = None,
    source_type: Annotated[
        str | None, Query(description="Such as news or weibo. By default twitter or news, as the text looks.")
    ] = None,
) -> list[Match]:
    """Nothing is stored. The list is empty if it would join no event, and has several if it would merge them."""
    return match(home, text, time, source_type)
