"""The parameters of requests. Pages and the API take the same ones."""

from typing import Annotated, Any, Literal

from fastapi import Depends, Form, Path, Query, Request
from pydantic import BaseModel, Field, model_validator

from resources.errors import UserError
from resources.home import Home

Word = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]+$")]  # PostgreSQL refuses NUL
Role = Literal["core", "association"]


class FromForm(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A form sends the fields that were left empty too."""
        stripped = {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
        return {name: value for name, value in stripped.items() if value != ""}


class Paging(FromForm):
    limit: int = Field(default=25, ge=1, le=1000, description="The most items on a page.")
    offset: int = Field(default=0, ge=0, le=10**9, description="How many items to skip.")
    format: Literal["json", "csv"] = Field(
        default="json", description="In CSV, texts are whole and times in the home's zone."
    )


class Signed(BaseModel):
    author: Annotated[Word, Field(max_length=100)] = Field(default="api", description="As the history will say.")


async def _home(request: Request) -> Home:
    return request.app.state.home


CurrentHome = Annotated[Home, Depends(_home)]
Paged = Annotated[Paging, Query()]
FormField = Annotated[Word, Form()]
Number = Annotated[int, Path(ge=1, le=2**62)]


def typed_id(typed: str) -> str:
    """The id in what was typed into an event picker, which may be a page's address."""
    if found := typed.strip().partition("?")[0].partition("#")[0].rstrip("/").rpartition("/")[2]:
        return found
    raise UserError("Choose the other event first.")
