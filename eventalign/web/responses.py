"""What all responses share: pages of a list, CSV, and redirects."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from fastapi import Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from eventalign.exports import csv_lines
from eventalign.web.parameters import Paging
from resources.home import Home
from resources.mysql.database import Database, Query, Row


class Page[Item](BaseModel):
    items: list[Item]
    next_offset: int | None = Field(description="The offset of the next page, or null after the last.")


def page_of[Item](items: Iterable[Item], paging: Paging, more: bool) -> Page[Item]:
    return Page(items=list(items), next_offset=paging.offset + paging.limit if more else None)


def page_rows(connection: sa.Connection, query: Query, paging: Paging) -> tuple[Sequence[Row], bool]:
    """A page of rows, and whether more follow. Counting them all would often cost as much again."""
    rows = connection.execute(query.limit(paging.limit + 1).offset(paging.offset)).all()
    return rows[: paging.limit], len(rows) > paging.limit


def read_page[Item: BaseModel](db: Database, query: Query, paging: Paging, model: type[Item]) -> Page[Item]:
    with db.read() as connection:
        rows, more = page_rows(connection, query, paging)
    return page_of(map(model.model_validate, rows), paging, more)


def page_slice[Item](items: Sequence[Item], paging: Paging) -> Page[Item]:
    end = paging.offset + paging.limit
    return page_of(items[paging.offset : end], paging, len(items) > end)


class Model(BaseModel):
    model_config = ConfigDict(from_attributes=True)


def json_or_csv(home: Home, page: Page[Any], paging: Paging, kind: type) -> Any:
    """The page as JSON or CSV. In CSV, times are in the home's zone, and timelines are left out."""
    if paging.format == "json":
        return dict(page)
    adapter: TypeAdapter[Any] = TypeAdapter(kind)
    fields = [field for field in adapter.json_schema()["properties"] if field != "timeline"]
    zone = home.settings.timezone
    rows = [{field: _cell(field, row[field], zone) for field in fields} for row in map(adapter.dump_python, page.items)]
    headers = {"Content-Disposition": f"attachment; filename={kind.__name__.removeprefix('Listed').lower()}-list.csv"}
    return Response(b"".join(csv_lines(rows, fields)), media_type="text/csv", headers=headers)


def _cell(field: str, value: Any, zone: ZoneInfo) -> object:
    if isinstance(value, datetime):
        return value.astimezone(zone).isoformat(timespec="seconds")
    if field in ("places", "entities"):
        return "; ".join(entity["name"] for entity in value)
    if field in ("changed", "origins", "target"):
        return "; ".join(link["title"] for link in (value if isinstance(value, list) else [value]) if link)
    if field.startswith("summary_"):
        return " ".join(sentence["text"] for sentence in value)
    return value


def redirect(*segments: str) -> Response:
    return RedirectResponse("".join(f"/{quote(segment, safe='')}" for segment in segments), 303)
