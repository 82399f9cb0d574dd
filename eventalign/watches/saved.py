"""Making, listing and deleting watches."""

from datetime import datetime
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field, model_validator

from resources.errors import UserError
from resources.home import Home
from resources.mysql.columns import now
from resources.mysql.database import Database
from resources.mysql.schema import T_Bind_Change, T_Source
from resources.mysql.watch_schema import T_Alert, T_Notification, T_Watch

Text = Annotated[str, Field(max_length=255, pattern=r"^[^\x00]*$")]  # PostgreSQL refuses NUL
LAST_CHANGE = sa.select(sa.func.coalesce(sa.func.max(T_Bind_Change.c.id), 0))
_LAST_SOURCE = sa.select(sa.func.coalesce(sa.func.max(T_Source.c.number), 0))


class NewWatch(BaseModel, extra="forbid", str_strip_whitespace=True):
    query: Text = Field("", description='Words that a source must have, with "phrases", OR and -word as in search.')
    name: Text = Field("", description="What its alerts are listed under. By default, the query and the filters.")
    place: Text | None = Field(None, description="Where it happened: a name, QID or key. A country includes its towns.")
    entity: Text | None = Field(None, description="A name, QID or entity key.")
    language: Literal["en", "zh"] | None = Field(None, description="The event must have a source in this language.")
    min_size: int = Field(1, ge=1, le=10**9, description="The fewest sources that an event may have.")
    targets: list[Text] = Field([], description="Where its alerts are sent: names in the setting alert_targets.")

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, values: Any) -> Any:
        """A form sends the fields that were left empty too."""
        if not isinstance(values, dict):
            return values
        return {name: value for name, value in values.items() if not isinstance(value, str) or value.strip()}


class Watch(NewWatch, extra="ignore"):
    watch_id: int
    translations: dict[str, list[str]] = Field(description="What each word matches in the other language.")
    created_at: datetime


def create_watch(home: Home, new: NewWatch) -> Watch:
    """What the home holds already is history, and raises no alert."""
    # These load the gazetteer's and the text model's libraries, which listing and deleting do without.
    from alignment_assets.entities.lookup import find_keys
    from alignment_assets.fingerprint.aliases import learned
    from alignment_assets.fingerprint.analysis import names_with
    from eventalign.watches.matching import translate_query

    if new.query and not any(map(str.isalnum, new.query)):
        raise UserError("The query has no word to look for.")
    filters = (new.place, new.entity, new.language, new.min_size > 1 and f"≥ {new.min_size}")
    if not (described := " · ".join(str(part) for part in (new.query, *filters) if part)):
        raise UserError("A watch needs words to look for, or a filter.")
    if new.place:  # an unknown place is a slip, whereas a person may be named for the first time tomorrow
        find_keys(home.db, new.place, place=True)
    for target in new.targets:
        if target not in home.settings.alert_targets:
            raise UserError(f"There is no target named {target} in the setting alert_targets.")
    values = new.model_dump() | {
        "name": new.name or described[:255],
        "targets": sorted(set(new.targets)),
        "translations": translate_query(new.query, home.text_model, names_with(learned.load(home.db))),
        "created_at": now(),
    }
    with home.db.write() as connection:
        start = {"last_old_source": connection.scalar(_LAST_SOURCE), "checked": connection.scalar(LAST_CHANGE)}
        key = connection.execute(T_Watch.insert().values(values | start)).inserted_primary_key
    return Watch.model_validate(values | {"watch_id": key and key[0]})


def list_watches(db: Database) -> list[Watch]:
    return [Watch(**row._asdict()) for row in db.all(sa.select(T_Watch).order_by(T_Watch.c.watch_id))]


def delete_watch(db: Database, watch_id: int) -> None:
    """Its alerts go with it."""
    alerts = sa.select(T_Alert.c.alert_id).filter_by(watch_id=watch_id)
    with db.write() as connection:
        connection.execute(T_Notification.delete().where(T_Notification.c.alert_id.in_(alerts)))
        connection.execute(T_Alert.delete().filter_by(watch_id=watch_id))
        if not connection.execute(T_Watch.delete().filter_by(watch_id=watch_id)).rowcount:
            raise UserError(f"There is no watch {watch_id}.")
