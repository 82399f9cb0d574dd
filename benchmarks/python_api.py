"""Time `eventalign.align` beside a rival's command on the same records, each as a whole process."""

import argparse
import json
import resource
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ALIGN = """
import json, sys
from pathlib import Path
import pandas as pd
import eventalign

files = sorted(Path(sys.argv[1]).glob("*/*.bcp"))
frame = pd.DataFrame(json.loads(r) | {"folder": f.parent.name} for f in files for r in f.read_bytes().splitlines())
aligned = eventalign.align(frame[:: int(sys.argv[2])], source_type="folder")
print(len(aligned), "rows,", aligned["event_id"].nunique(), "events,", aligned["story_id"].nunique(), "stories")
"""


def pour(batches: list[Path], into: Path) -> int:
    """Make one batch of them all, and return how many records it has."""
    count = 0
    for file in (file for batch in batches for file in sorted(batch.glob("*/*.bcp"))):
        lines = sorted(file.read_bytes().splitlines(), key=lambda line: json.loads(line).get("created_at", "~"))
        (into / file.parent.name).mkdir(exist_ok=True)
        with (into / file.parent.name / "records.bcp").open("ab") as output:
            output.writelines(line + b"\n" for line in lines)
        count += len(lines)
    return count


def timed(name: str, command: list[str], records: int) -> float:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, cpu_start = time.perf_counter(), cpu()
    said = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip().rpartition("\n")[2]
    seconds = time.perf_counter() - start
    print(f"{name:6} {seconds:6.1f} s, {cpu() - cpu_start:6.1f} s of CPU, {records / seconds:6.0f} records/s: {said}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of batches, whose source folders hold JSON Lines as .bcp files")
    parser.add_argument("--without", nargs="*", default=[], metavar="BATCH", help="batches to leave out")
    parser.add_argument("--rival", help="a command, in which {batch} stands for a folder with all the records")
    parser.add_argument("--at-least", type=float, default=0, help="exit with 1 if the ratio is lower")
    args = parser.parse_args()
    batches = sorted(path for path in args.folder.iterdir() if path.is_dir() and path.name not in args.without)
    with TemporaryDirectory() as batch:
        records = pour(batches, Path(batch))
        ours = [sys.executable, "-c", ALIGN, batch]
        subprocess.run([*ours, "100"], check=True, stdout=subprocess.DEVNULL)  # the model's download is not timed
        seconds = timed("align", [*ours, "1"], records)
        if args.rival:
            rival = [word.replace("{batch}", batch) for word in shlex.split(args.rival)]
            ratio = timed("rival", rival, records) / seconds
            print(f"align is {ratio:.2f} times as fast")
            sys.exit(ratio < args.at_least)


if __name__ == "__main__":
    main()
