"""Files to download: whole tables, and reports of an event or a story."""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from alignment_assets.briefs.model import Language
from eventalign import exports, reports
from eventalign.event_filters import EventFilters
from eventalign.web.parameters import CurrentHome, FromForm

FILE_TYPES = {
    "jsonl": ("application/jsonl", "jsonl"),
    "csv": ("text/csv; charset=utf-8", "csv"),
    "parquet": ("application/vnd.apache.parquet", "parquet"),
    "geojson": ("application/geo+json", "geojson"),
    "markdown": ("text/markdown; charset=utf-8", "md"),
    "html": ("text/html; charset=utf-8", "html"),
}
api = APIRouter(tags=["downloads"])
pages = APIRouter()


class ExportParams(EventFilters, FromForm):
    format: exports.Format = Field("jsonl", description="GeoJSON is for events and briefs.")


class ReportParams(FromForm):
    format: reports.Format = Field("markdown", description="The HTML is one file that needs no other.")
    language: Language = Field("en", description="Of its headings, titles and names.")


@api.get("/exports/{table}", response_class=Response)
def export_table(
    home: CurrentHome,
    table: Annotated[str, Path(description=f"One of {', '.join(exports.TABLES)}.")],
    params: Annotated[ExportParams, Query()],
) -> Response:
    """Every row that passes the filters, as `eventalign export` writes it."""
    if table not in exports.TABLES:
        raise HTTPException(404, f"There is no table {table}. The tables are {', '.join(exports.TABLES)}.")
    # It is written first, so that a failure is no half file, and a slow reader holds no connection to the database.
    file = TemporaryFile()  # noqa: SIM115 - _blocks closes it
    file.writelines(exports.export(home, table, params.format, params))
    return StreamingResponse(_blocks(file), headers=_headers(table, params.format))


@api.get("/events/{event_id}/report", response_class=Response)
def event_report(home: CurrentHome, event_id: str, params: Annotated[ReportParams, Query()]) -> Response:
    """The event's brief, with a numbered list of its sources."""
    text = reports.event_report(home, event_id, params.format, params.language)
    return Response(text, headers=_headers(f"event-{event_id}", params.format))


@api.get("/stories/{story_id}/report", response_class=Response)
def story_report(home: CurrentHome, story_id: str, params: Annotated[ReportParams, Query()]) -> Response:
    """The briefs of the story's events, oldest first."""
    text = reports.story_report(home, story_id, params.format, params.language)
    return Response(text, headers=_headers(f"story-{story_id}", params.format))


def _headers(name: str, form: str) -> dict[str, str]:
    media_type, suffix = FILE_TYPES[form]
    return {"Content-Type": media_type, "Content-Disposition": f"attachment; filename={name}.{suffix}"}


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, 2**20), b"")
