"""Restoring a backup onto an empty home, whose settings choose the database, the archive and Milvus."""

import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa
import yaml

from eventalign.maintenance.backups import (
    ARCHIVE,
    CONFIG,
    CONTENTS,
    DATABASE,
    SCORER,
    Contents,
    list_backups,
    open_sqlite,
    read_contents,
    read_settings,
    sha256,
)
from eventalign.maintenance.reindex import disown_vectors, reindex
from eventalign.maintenance.table_copy import Origin, address, claimed, copy_tables, is_partial_copy, publish
from eventalign.maintenance.withdrawal import write_json_files
from preprocessing_assets.batches.archiving import write_listing
from resources.errors import UserError
from resources.files import write_atomically
from resources.home import Home, open_home
from resources.mysql.schema import T_File, T_Revision
from resources.settings import load_settings, read_config
from resources.stamps import stamp


def restore(folder: Path, home_folder: Path) -> tuple[Path, Contents]:
    """Verify the backup, fill the home, and rebuild Milvus. Returns the backup's folder and contents."""
    backup = folder if (folder / CONTENTS).exists() else next(iter(list_backups(folder)), None)
    if not backup:
        raise UserError(f"{folder} is no backup and holds none: there is no {CONTENTS}.")
    contents = read_contents(backup)
    for file, digest in contents.files.items():
        if ".." in Path(file).parts or Path(file).is_absolute() or sha256(backup / file) != digest:
            raise UserError(f"{backup / file} is missing or damaged, so nothing was restored. Use another backup.")
    origin = Origin("a backup", contents.files[DATABASE])
    with open_home(load_settings(home_folder)) as home:
        # A second attempt finds data in the database. This marker file says that the first attempt put it there.
        filled = home_folder / f".restoring-{stamp(origin.version, address(home.db))}"
        if not filled.exists() or is_partial_copy(home.db, origin):
            with claimed(home.db, origin):
                _fill(home, backup, contents.files)
                filled.touch()
                with home.db.bare_engine.begin() as connection:
                    # The backup's collections may be in use by the home that it came from, so none is dropped.
                    disown_vectors(connection, load_settings(home_folder))
                    publish(connection)
    with open_home(load_settings(home_folder)) as home:
        write_json_files(home)
        reindex(home)
    filled.unlink()
    return backup, contents


def put_back(home: Home, path: str, digest: str, copy: Path) -> None:
    if home.archive.sha256(path) != digest:
        with copy.open("rb") as content:
            home.archive.put(path, content)


def _fill(home: Home, backup: Path, files: dict[str, str]) -> None:
    _restore_settings(backup, home.settings.home)
    for file, digest in files.items():
        if file.startswith(ARCHIVE):
            put_back(home, file.removeprefix(ARCHIVE), digest, backup / file)
    with TemporaryDirectory() as scratch:  # opening a database upgrades its schema, and a backup must not change
        copy = shutil.copyfile(backup / DATABASE, Path(scratch, DATABASE))
        with closing(open_sqlite(copy)) as saved, saved.read() as snapshot:
            copy_tables(snapshot, home.db)
            _restore_listings(home, snapshot)


def _restore_listings(home: Home, snapshot: sa.Connection) -> None:
    files = sa.select(T_File.c.file, T_File.c.sha256).where(T_File.c.sha256.is_not(None)).order_by(T_File.c.id)
    for revision in snapshot.execute(sa.select(T_Revision)).all():
        sums = snapshot.execute(files.where(T_File.c.revision == revision.revision))
        write_listing(home.archive, revision.folder, {file: digest for file, digest in sums})


def _restore_settings(backup: Path, home_folder: Path) -> None:
    config = home_folder / CONFIG
    values = read_config(config) | read_settings(backup)
    write_atomically(config, [yaml.safe_dump(values, allow_unicode=True).encode()])
    if (backup / SCORER).exists():
        shutil.copyfile(backup / SCORER, home_folder / SCORER)
