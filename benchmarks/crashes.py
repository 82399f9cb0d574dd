"""Kill `eventalign ingest` at random moments, and check that the same command then ends as an undisturbed one does.

    python -m benchmarks.crashes [FOLDER_OF_BATCHES] --database sqlite --kills 50

Each kill has a new home. The command's libraries are imported beforehand, so every kill falls on its work.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from tests.driving import SAMPLE
from tests.eventalign.maintenance.crashing import kill_ingest, new_home, recover, undisturbed
from tests.servers import mysql_server, postgres_server


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, help="default: the bundled sample")
    parser.add_argument("--database", choices=["sqlite", "mysql", "postgresql"], default="sqlite")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    batches = sorted(filter(Path.is_dir, options.folder.absolute().iterdir())) if options.folder else [SAMPLE]
    moments, tally = random.Random(options.seed), Counter()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers = {"mysql": lambda: mysql_server(scratch), "postgresql": postgres_server}
        server = stack.enter_context(servers[options.database]()) if options.database in servers else None
        expected, seconds = undisturbed(new_home(scratch / "undisturbed", server), batches)
        while tally.total() < options.kills:
            with tempfile.TemporaryDirectory() as folder:
                variables, moment = new_home(folder, server), moments.uniform(0, seconds)
                if not kill_ingest(variables, batches, moment):
                    continue
                try:
                    recover(variables, batches, expected)
                    outcome, cause = "recovered", ""
                except AssertionError as error:
                    outcome, cause = "failed", error
                tally[outcome] += 1
                print(f"{tally.total()}. killed at {moment:.2f} CPU s: {outcome} {cause}", flush=True)
    print(
        f"{options.database}: {tally['recovered']} of {tally.total()} kills recovered, in a run of {seconds:.1f} CPU s"
    )
    sys.exit(bool(tally["failed"]))


if __name__ == "__main__":
    main()
