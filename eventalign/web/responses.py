"""What all responses share: pages of a list, CSV, and redirects."""

from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa
from fastapi import Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from eventalign.exports import csv_lines
from eventalign.web.parameters import Paging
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


def json_or_csv(page: Page[Any], paging: Paging, kind: type) -> Any:
    """The page as JSON or CSV. In CSV, entities are only their names, and timelines are left out."""
    if paging.format == "json":
        return dict(page)
    adapter: TypeAdapter[Any] = TypeAdapter(kind)
    fields = [field for field in adapter.json_schema()["properties"] if field != "timeline"]
    rows = [adapter.dump_python(item, mode="json") for item in page.items]
    for row in rows:
        row |= {key: "; ".join(entity["name"] for entity in row[key]) for key in row.keys() & {"places", "entities"}}
    headers = {"Content-Disposition": f"attachment; filename={kind.__name__.removeprefix('Listed').lower()}-list.csv"}
    return Response(b"".join(csv_lines(rows, fields)), media_type="text/csv", headers=headers)


def redirect(*segments: str) -> Response:
    return RedirectResponse("".join(f"/{quote(segment, safe='')}" for segment in segments), 303)
