"""Migrate a copy of a SQLite home to MySQL and to PostgreSQL, and compare its exports before and after.

    python -m benchmarks.migration HOME [--database mysql]

The servers are those of the tests: on loopback, and not waiting for the disk at each commit.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from eventalign.maintenance.migration import migrate
from resources.home import open_home
from resources.settings import load_settings
from tests.eventalign.maintenance.crashing import exports, new_home
from tests.servers import mysql_server, postgres_server

SERVERS = {"mysql": mysql_server, "postgresql": lambda folder: postgres_server()}


def measure(original, kind):
    """True if the exports are identical."""
    with tempfile.TemporaryDirectory() as folder, SERVERS[kind](folder) as server:
        for file in original.glob("eventalign.db*"):
            if file.is_file():
                shutil.copy(file, folder)
        before, moved = exports(new_home(folder)), new_home(folder, server)
        wall, cpu = time.perf_counter(), time.process_time()
        with open_home(load_settings(Path(folder))) as home:
            tables = migrate(home, moved["EVENTALIGN_DATABASE_URL"])["tables"]
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        identical = exports(moved) == before
    print(
        f"{kind}: {tables['T_Source']['rows']:,} sources, {sum(table['rows'] for table in tables.values()):,} rows, "
        f"migrated and verified in {wall:.1f} s ({cpu:.1f} s of the command's CPU); "
        f"exports {'identical' if identical else 'DIFFER'}",
        flush=True,
    )
    return identical


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("--database", choices=SERVERS, action="append")
    options = parser.parse_args()
    outcomes = [measure(options.home, kind) for kind in options.database or SERVERS]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
