"""Stories: the list, each one's timeline, and adding and removing events."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from alignment_assets.stories import corrections
from alignment_assets.stories.exports import resolve_story
from eventalign.event_filters import EventFilters
from eventalign.web import regrouping
from eventalign.web.parameters import CurrentHome, FormField, Number, Paged, Signed, Word, typed_id
from eventalign.web.queries import overviews, stories
from eventalign.web.queries.corrections import is_undone
from eventalign.web.rendering import render
from eventalign.web.responses import Page, json_or_csv, redirect
from resources.errors import UserError
from resources.home import Home

api = APIRouter(tags=["stories"])
pages = APIRouter()


class Addition(Signed):
    to: Word = Field(description="The id of a story, or of an event. If that stands alone, the two found a story.")
    event_id: Word = Field(description="The event to add. It leaves any other story.")


class Removal(Signed):
    event_id: Word = Field(description="The event to take out of its story.")
    story_id: Word | None = Field(None, description="If given, the event must still be in this story.")


class StoryCorrected(BaseModel):
    correction: int
    story_id: str


@api.get("/stories")
def list_stories(home: CurrentHome, paging: Paged) -> Page[stories.Story]:
    """Those with the latest source first."""
    return json_or_csv(home, stories.list_stories(home, paging), paging, stories.Story)


@api.get("/stories/{story_id}")
def get_story(home: CurrentHome, story_id: str) -> stories.StoryDetail:
    """The id of a merged story gives its successor."""
    return stories.get_story(home, story_id)


@api.get("/stories/{story_id}/events")
def story_events(home: CurrentHome, story_id: str, paging: Paged) -> Page[stories.StoryEvent]:
    """Oldest first."""
    return json_or_csv(home, stories.timeline(home, story_id, paging), paging, stories.StoryEvent)


@api.post("/corrections/stories/add", status_code=201)
def add_event(home: CurrentHome, body: Addition) -> StoryCorrected:
    number, story_id = corrections.add_event(home.db, home.text_model, body.to, body.event_id, body.author)
    return StoryCorrected(correction=number, story_id=story_id)


@api.post("/corrections/stories/remove", status_code=201)
def remove_event(home: CurrentHome, body: Removal) -> StoryCorrected:
    number, story_id = corrections.remove_event(home.db, home.text_model, body.event_id, body.author, body.story_id)
    return StoryCorrected(correction=number, story_id=story_id)


@api.post("/corrections/stories/{correction}/undo", status_code=204)
def undo_story_correction(home: CurrentHome, correction: Number) -> None:
    corrections.undo(home.db, home.text_model, correction)


@pages.get("/stories")
def story_list_page(request: Request, home: CurrentHome, paging: Paged) -> Response:
    return render(request, "stories.html", params=paging, page=stories.list_stories(home, paging))


@pages.get("/stories/{story_id}")
def story_page(request: Request, home: CurrentHome, story_id: str, paging: Paged) -> Response:
    story = stories.get_story(home, story_id)
    if story.story_id != story_id:
        return RedirectResponse(f"/stories/{story.story_id}", 302)
    page, scenes = (
        stories.timeline(home, story_id, paging),
        overviews.overview(home, EventFilters(story=story_id)).scenes,
    )
    return render(request, "story.html", params=paging, story=story, page=page, scenes=scenes)


@pages.post("/stories/{story_id}/add")
def add_event_form(home: CurrentHome, story_id: str, other: FormField) -> Response:
    return redirect("stories", regrouping.add_to_story(home, story_id, typed_id(other)))


@pages.post("/events/{event_id}/story")
def join_story_form(home: CurrentHome, event_id: str, other: FormField) -> Response:
    return redirect("stories", regrouping.add_to_story(home, typed_id(other), event_id))


@pages.post("/stories/{story_id}/remove")
def remove_event_form(home: CurrentHome, story_id: str, event_id: FormField) -> Response:
    regrouping.remove_from_story(home, story_id, event_id)
    return _redirect_to_story(home, story_id)


@pages.post("/corrections/stories/{correction}/undo")
def undo_story_correction_form(home: CurrentHome, correction: Number, story_id: FormField = "") -> Response:
    with regrouping.turn(home):
        if not is_undone(home, "stories", correction):
            corrections.undo(home.db, home.text_model, correction)
    return _redirect_to_story(home, story_id)


def _redirect_to_story(home: Home, story_id: str) -> Response:
    """Redirect to the story or, if it has ended, to the corrections, where that can be undone."""
    with home.db.read() as connection, suppress(UserError):
        return redirect("stories", resolve_story(connection, story_id))
    return redirect("corrections")
