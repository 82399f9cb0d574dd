"""Backups. Each is a whole folder: a SQLite file of every table, the settings, the archive, and their checksums."""

import hashlib
import logging
import os
import shutil
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
import yaml
from pydantic import BaseModel, SecretStr, ValidationError

from eventalign.maintenance.audit.sql_checks import file_damage
from eventalign.maintenance.audit.stores import checksums
from eventalign.maintenance.reports import timestamp
from eventalign.maintenance.table_copy import TABLES, Count, copy_tables
from resources.archive import Archive
from resources.errors import UserError
from resources.files import file_lock
from resources.home import Home
from resources.mysql.database import Database
from resources.settings import Settings, read_config

CONTENTS, DATABASE, CONFIG, SCORER, ARCHIVE = "backup.json", "database.sqlite", "config.yaml", "scorer.json", "archive/"
# Leave out settings that name a location: a URL may hold a password, and a restored home must not write to the old
# home's locations.
LOCATIONS = ("_url", "_uri", "_dir", "_path")
# Older backups name this model even if nobody chose it, because it was the default.
FORMER_IMAGE_MODEL = "laion/CLIP-ViT-B-32-xlm-roberta-base-laion5B-s13B-b90k"
log = logging.getLogger(__name__)


class Contents(BaseModel):
    """A backup's backup.json."""

    home: str  # the folder of the home that was backed up
    tables: dict[str, Count]
    files: dict[str, str]  # each file's SHA-256, by its path in the backup
    missing: list[str]  # archived files that were lost or damaged
    left_out: list[str]  # the names of settings that are not saved


def make_backup(home: Home, folder: Path | None = None, keep: int | None = None) -> tuple[Path, Contents]:
    """Make a backup, delete the oldest beyond `keep`, and return its folder and contents."""
    folder = (folder or home.settings.backup_dir).absolute()
    if home.archive.local and folder.resolve().is_relative_to(Path(home.archive.root).resolve()):
        raise UserError(f"{folder} is inside the archive. Choose another folder for backups.")
    draft = folder / ".backup.draft"
    with file_lock(folder / ".backup.lock"):
        try:
            contents = _fill(home, draft)
            # Start again if a batch was purged meanwhile: it is in the snapshot, but its files are gone.
            while contents.missing and not _still_wanted(home, contents.missing):
                contents = _fill(home, draft)
            (draft / CONTENTS).write_bytes(contents.model_dump_json(indent=2).encode())
            _flush(draft)
            path = draft.rename(folder / timestamp())
        finally:
            _clear(draft)
        if missing := contents.missing:
            raise UserError(
                f"The archive has lost or damaged {missing[0]} ({len(missing):,} in all). The rest is backed up in "
                f"{path}, and no older backup was deleted. Run `eventalign repair`."
            )
        own = [backup for backup in list_backups(folder) if _home_of(backup) == contents.home]
        for old in own[keep or home.settings.backups_kept :]:
            _clear(old.rename(draft))
    return path, contents


def list_backups(folder: Path) -> list[Path]:
    """Newest first."""
    return sorted((path.parent for path in folder.glob(f"[0-9]*/{CONTENTS}")), reverse=True)


def read_contents(backup: Path) -> Contents:
    try:
        return Contents.model_validate_json((backup / CONTENTS).read_bytes())
    except ValidationError:
        raise UserError(f"{backup / CONTENTS} is damaged. Move that backup away, and use another.") from None


def read_settings(backup: Path) -> dict[str, Any]:
    """The settings to restore, without what older backups should not have saved."""
    values = read_config(backup / CONFIG)
    if values.get("image_model") == FORMER_IMAGE_MODEL:
        del values["image_model"]  # if it made any vectors, SQL still names it
    values.pop("alert_targets", None)  # they have stars for addresses, which would replace the new home's own
    return values


def sha256(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def open_sqlite(path: Path) -> Database:
    return Database(sa.URL.create("sqlite", database=str(path)))


def _home_of(backup: Path) -> str | None:
    """None if backup.json cannot be read. Such a backup may be another home's, so it is never deleted."""
    try:
        return read_contents(backup).home
    except (UserError, OSError) as error:
        log.warning("An older backup is neither counted nor deleted: %s", error)
        return None


def _fill(home: Home, draft: Path) -> Contents:
    _clear(draft)
    draft.mkdir(mode=0o700)
    with closing(open_sqlite(draft / DATABASE)) as copy:
        (_copy_file if home.db.kind == "sqlite" else _copy_rows)(home.db, copy)
        with copy.read() as saved_sql:
            count = sa.select(sa.func.count())
            tables = {t.name: Count(rows=saved_sql.execute(count.select_from(t)).scalar_one()) for t in TABLES}
            wanted = checksums(saved_sql)
    _clear(draft / f"{DATABASE}.locks")
    left_out = _save_settings(home.settings, draft)
    files = {path.name: digest for path in sorted(draft.iterdir()) if (digest := sha256(path))}
    # SQL names a file only once it is whole, and never changes it, so the archive need not be read in the snapshot.
    earlier = list_backups(draft.parent)
    saved = {path: digest for path, digest in wanted.items() if _save(home.archive, path, digest, draft, earlier)}
    return Contents(
        home=str(home.settings.home.resolve()),
        tables=tables,
        files=files | {ARCHIVE + path: digest for path, digest in saved.items()},
        missing=sorted(wanted.keys() - saved.keys()),
        left_out=left_out,
    )


def _copy_rows(db: Database, copy: Database) -> None:
    copy.engine.connect().close()  # which makes its tables
    with db.read() as snapshot:
        copy_tables(snapshot, copy)


def _copy_file(db: Database, copy: Database) -> None:
    """Have SQLite copy a snapshot of itself, which is several times as fast. The copy has no trace of deleted rows."""
    with db.read() as connection:
        connection.exec_driver_sql("COMMIT")  # VACUUM must begin its own transaction
        connection.exec_driver_sql("VACUUM INTO ?", (copy.url.database,))
    with copy.read() as connection:
        if damage := file_damage(connection):
            raise UserError(
                f"The database's copy is damaged, so no backup was made: {damage[0]}. Run `eventalign audit`."
            )


def _save(archive: Archive, path: str, digest: str, draft: Path, earlier: list[Path]) -> bool:
    """Link to an earlier backup's sound copy, else copy. A link to the archive itself would share its damage."""
    file = draft / ARCHIVE / path
    file.parent.mkdir(parents=True, exist_ok=True)
    for backup in earlier:
        if sha256(backup / ARCHIVE / path) == digest:
            try:
                file.hardlink_to(backup / ARCHIVE / path)
            except OSError:  # not every file system has links
                shutil.copyfile(backup / ARCHIVE / path, file)
            return True
    with suppress(FileNotFoundError), archive.open(path) as content, file.open("wb") as copy:
        shutil.copyfileobj(content, copy, 2**20)
    return sha256(file) == digest


def _save_settings(settings: Settings, draft: Path) -> list[str]:
    """Save the settings in force, those of variables too, and return the names of those that are left out."""
    chosen = settings.model_fields_set - {"home"} | {"timezone", "text_model"}
    left_out = {name for name in chosen if name.endswith(LOCATIONS) or _is_secret(getattr(settings, name))}
    values = settings.model_dump(mode="json", include=chosen - left_out, exclude_none=True)
    if settings.scorer:
        values["scorer"] = shutil.copyfile(settings.scorer, draft / SCORER).name
    (draft / CONFIG).write_text(yaml.safe_dump(values, allow_unicode=True), encoding="utf-8")
    return sorted(left_out)


def _is_secret(value: object) -> bool:
    return any(map(_is_secret, value.values())) if isinstance(value, dict) else isinstance(value, SecretStr)


def _still_wanted(home: Home, paths: list[str]) -> bool:
    with home.db.read() as connection:
        return checksums(connection).keys() >= set(paths)


def _clear(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def _flush(folder: Path) -> None:
    """Sync to disk. Older backups are about to be deleted, so this one must survive a power cut."""
    for path in folder.rglob("*"):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
