"""The aliases that a home has learned: from its user, from wiki records and from Wikidata."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, cast

import sqlalchemy as sa

from alignment_assets.fingerprint.model import Alias, Entity, Kind
from preprocessing_assets.batches import delivered
from preprocessing_assets.sources.details import Details
from resources.errors import UnavailableError, UserError
from resources.mysql.database import Database, Row, chunks, execute_in, insert, rows_in
from resources.mysql.schema import T_Alias, T_Entity_Bind, T_Mention, T_Outdated, T_Source
from resources.settings import Settings
from resources.stamps import stamp

MAX_LOOKUPS = 200  # for each chunk of sources, the most mentioned names first: Wikidata answers three a second
ALIASES = sa.select(*T_Alias.c["alias", "qid", "name", "kind"]).order_by(*T_Alias.c["alias", "qid"])
WIKI_PAGES = sa.select(*T_Source.c["title", "details"]).where(T_Source.c.source_type == "wiki")
log = logging.getLogger(__name__)


class LookupResult(NamedTuple):
    answered: bool  # Wikidata dealt with every question
    found: bool  # it knew one of the names


def load(db: Database) -> tuple[Alias, ...]:
    """A user's aliases overrule learned ones."""
    own = _of_user(db)
    taken = {row.alias for row in own}
    learned = db.all(ALIASES.where(T_Alias.c.origin != "user", T_Alias.c.name.is_not(None)))
    rows = [row for row in learned if row.alias not in taken] + list(own)
    return tuple(Alias(alias, qid or None, name, kind) for alias, qid, name, kind in rows)


def settings_stamp(db: Database, settings: Settings) -> str:
    """Learned aliases are left out, or every wiki page would put all earlier fingerprints out of date."""
    return stamp([tuple(row) for row in _of_user(db)], bool(settings.wikidata_contact))


def replace_user_aliases(db: Database, aliases: Iterable[Alias]) -> None:
    with db.write() as connection:
        connection.execute(T_Alias.delete().where(T_Alias.c.origin == "user"))
        _add(connection, "user", aliases)


def learn_from_wiki(db: Database, batch: str) -> None:
    pages = db.stream(WIKI_PAGES.where(T_Source.c.source_id.in_(delivered(batch))))
    if rows := [alias for page in pages for alias in aliases_of_page(page.title, page.details)]:
        with db.write() as connection:
            _add(connection, "wiki", rows)


def aliases_of_page(title: str | None, details: Details) -> list[Alias]:
    """The names that a wiki page gives to its Wikidata item."""
    if not title or not details.get("qid"):
        return []
    kind = cast(Kind, details.get("kind", "name"))
    return [Alias(name, details["qid"], title, kind) for name in (title, *details.get("aliases", ()))]


def forget_unsupported(db: Database) -> None:
    """Drop the learned aliases whose sources are gone, and mark the fingerprints that used them as outdated."""
    entity, alias = T_Entity_Bind.c, T_Alias.c
    with db.write() as connection:
        if stored := connection.execute(ALIASES.where(alias.origin == "wiki")).all():
            pages = connection.execute(WIKI_PAGES.order_by(T_Source.c.number).execution_options(yield_per=2000))
            supported = [
                name._replace(alias=name.alias[:255].strip()) for page in pages for name in aliases_of_page(*page)
            ]
            qids = {qid for _, qid, *_ in {tuple(row) for row in stored}.difference(supported)}
            execute_in(connection, T_Alias.delete().where(alias.origin == "wiki"), alias.qid, qids)
            _add(connection, "wiki", (name for name in supported if name.qid in qids))
            readers = sa.select(T_Mention.c.source_id).join(T_Entity_Bind, entity.entity_key == T_Mention.c.entity_key)
            mark_outdated(connection, {row[0] for row in rows_in(connection, readers, entity.qid, qids)}, "input")
        unmentioned = alias.alias.not_in(sa.select(entity.name))
        unlinked = alias.qid.not_in(sa.select(entity.qid).where(entity.qid.is_not(None)))
        connection.execute(T_Alias.delete().where(alias.origin == "wikidata", unmentioned, unlinked))


def mark_outdated(connection: sa.Connection, source_ids: Collection[str], cause: str) -> None:
    execute_in(connection, T_Outdated.delete().filter_by(cause=cause), T_Outdated.c.source_id, source_ids)
    insert(connection, T_Outdated, ({"source_id": source_id, "cause": cause} for source_id in source_ids))


def waiting_for_wikidata(db: Database) -> dict[str, int]:
    """How many sources wait, in each batch that has any."""
    query = sa.select(T_Source.c.batch, sa.func.count()).join(
        T_Outdated, T_Outdated.c.source_id == T_Source.c.source_id
    )
    return {row[0]: row[1] for row in db.all(query.filter_by(cause="wikidata").group_by(T_Source.c.batch))}


def ask_wikidata(db: Database, settings: Settings, entities: Sequence[Entity]) -> LookupResult:
    """If the user allows it, look up names without a QID that were never asked about."""
    if not settings.wikidata_contact:
        return LookupResult(answered=True, found=False)
    from alignment_assets.fingerprint.aliases.wikidata import look_up

    unknown = {entity.name[:255]: entity.kind for entity in entities if not entity.qid}
    with db.read() as connection:
        asked = rows_in(connection, ALIASES.where(T_Alias.c.origin == "wikidata"), T_Alias.c.alias, list(unknown))
    found = False
    mentions = Counter(entity.name[:255] for entity in entities)
    wanted = sorted(unknown.keys() - {row.alias for row in asked}, key=lambda name: (-mentions[name], name))
    for names in chunks(wanted[:MAX_LOOKUPS], 50):
        try:
            answers = look_up([(name, unknown[name]) for name in names], settings)
        except (UnavailableError, UserError) as error:  # the batch is ingested without these answers
            log.warning("%s The names are asked for again with a later batch or backfill.", error)
            return LookupResult(answered=False, found=found)
        found |= any(answers.values())
        with db.write() as connection:
            # A name with no item is stored too, so that it is not asked for again.
            _add(connection, "wikidata", (item or Alias(name, None, "", "name") for name, item in answers.items()))
    return LookupResult(answered=True, found=found)


def _of_user(db: Database) -> Sequence[Row]:
    return db.all(ALIASES.where(T_Alias.c.origin == "user"))


def _add(connection: sa.Connection, origin: str, aliases: Iterable[Alias]) -> None:
    new = {(alias.alias[:255].strip(), alias.qid or ""): alias for alias in aliases}
    for row in rows_in(connection, ALIASES.where(T_Alias.c.origin == origin), T_Alias.c.alias, {key[0] for key in new}):
        new.pop((row.alias, row.qid), None)
    rows = (
        {"origin": origin, "alias": text, "qid": qid, "name": alias.name or None, "kind": alias.kind}
        for (text, qid), alias in new.items()
    )
    insert(connection, T_Alias, rows)
