"""The parameters of requests. Pages and the API take the same ones."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from fastapi import Depends, Path, Query, Request
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from eventalign.search.query import Kind
from resources.home import Home
from resources.settings import SourceType


def _day_or_instant(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    moment = date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
    if not 1 < moment.year < 9999:
        raise ValueError("the year is out of range")
    return moment


Moment = Annotated[datetime | date, BeforeValidator(_day_or_instant)]
Text = Annotated[str, Field(max_length=2000)]
Word = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]+$")]  # PostgreSQL refuses NUL
Role = Literal["core", "association"]


class Paging(BaseModel):
    limit: int = Field(default=25, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=10**9)
    format: Literal["json", "csv"] = Field(default="json", description="In the API only.")

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A form sends the fields that were left empty too."""
        stripped = {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
        return {name: value for name, value in stripped.items() if value != ""}


class Filters(Paging):
    since: Moment | None = Field(None, description="A day, or a time. With no offset, it is in the home's zone.")
    until: Moment | None = Field(None, description="Likewise. A day is included, and a time is not.")
    source_type: SourceType | None = None
    place: Text | None = Field(None, description="A name, QID or entity key. A country includes its towns.")
    entity: Text | None = Field(None, description="A name, QID or entity key.")

    def period(self, zone: ZoneInfo) -> tuple[datetime | None, datetime | None]:
        """From the first instant to just before the second."""
        return _instant(self.since, zone, days=0), _instant(self.until, zone, days=1)


class EventParams(Filters):
    order: Literal["recent", "size", "growth"] = "recent"
    min_size: int = Field(1, ge=1, le=10**9)


class MemberParams(Paging):
    role: Role | None = None


class SourceParams(Paging):
    batch: Text | None = None


class EntityParams(Paging):
    name: Text = Field("", description="A part of the name.")


class SearchParams(Filters):
    q: Text = ""
    kind: Kind = "sources"
    collection: Text | None = None
    section: Text | None = None
    min_score: float = Field(0, ge=0, le=1)


async def _home(request: Request) -> Home:
    return request.app.state.home


CurrentHome = Annotated[Home, Depends(_home)]
Paged = Annotated[Paging, Query()]
Number = Annotated[int, Path(ge=1, le=2**62)]


def _instant(moment: datetime | date | None, zone: ZoneInfo, days: int) -> datetime | None:
    if moment is None:
        return None
    moment = moment if isinstance(moment, datetime) else datetime.combine(moment + timedelta(days), time.min)
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
