"""How quickly a real `eventalign serve` answers: at rest, during an ingest, and with one huge event.

python benchmarks/explorer.py HOME [--viral 20000]

HOME is copied first. Each time is set beside that of a static file from the same server.
"""

import argparse
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import httpx
import numpy as np
from synthetic import viral, write_batch

from resources.settings import load_settings

COMMAND = Path(sys.executable).with_name("eventalign")
BARE = "static file"
type Times = dict[str, list[float]]


@contextmanager
def served() -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        port, dagster_port = one.getsockname()[1], other.getsockname()[1]
    command = [COMMAND, "serve", f"--port={port}", f"--dagster-port={dagster_port}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.ConnectError):
                    httpx.get(f"http://127.0.0.1:{dagster_port}/server_info", timeout=60)
                    break
                time.sleep(0.5)
            yield httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, follow_redirects=True)
        finally:
            server.terminate()


def addresses(client: httpx.Client) -> dict[str, list[str]]:
    """Pages of the largest events and of what they name, which are the slowest of their kinds."""
    events = client.get("/api/events?order=size&limit=5").json()["items"]
    places = [quote(place["key"], safe="") for event in events for place in event["places"][:1]]
    titles = [quote(event["title"]) for event in client.get("/api/events?min_size=3&limit=100").json()["items"]]
    return {
        BARE: ["/static/icon.svg"],
        "events, latest": ["/", "/?offset=500"],
        "events, largest": ["/?order=size"],
        "events, growing": ["/?order=growth", *(f"/?order=growth&until={e['end']}" for e in events if e["end"])],
        "events, filtered": ["/?source_type=news", *(f"/?place={place}" for place in places)],
        "largest, by place": [f"/?order=size&place={place}" for place in places],
        "event": [f"/events/{event['event_id']}" for event in events],
        "source": [f"/sources/{event['core_id']}" for event in events],
        "entity": [f"/entities/{place}" for place in places],
        "batches": ["/batches"],
        **{
            f"search, {kind}": [f"/search?kind={kind}&q={q}" for q in titles]
            for kind in ("sources", "events", "passages")
        },
    }


def measure(client: httpx.Client, going_on: Callable[[int], bool]) -> Times:
    urls, chance, times = addresses(client), random.Random(0), defaultdict(list)
    while going_on(rounds := len(times[BARE])):
        for name, choices in urls.items():
            start = time.perf_counter()
            client.get(
                chance.choice(choices) if len(choices) > 10 else choices[rounds % len(choices)]
            ).raise_for_status()
            times[name].append(1000 * (time.perf_counter() - start))
    return times


def arrival(client: httpx.Client, folder: Path, receive: Path) -> float:
    """Seconds from a batch of 100 with a manifest to its bindings."""
    posts = ((kind, post | {"id": f"arrival-{post['id']}"}) for kind, post in viral(100))
    (file,) = write_batch(folder, posts).rglob("*.bcp")
    manifest = {"files": {str(file.relative_to(folder)): {"size": file.stat().st_size}}}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    folder.rename(receive / folder.name)
    start = time.perf_counter()
    while (state := client.get(f"/api/batches/{folder.name}").json().get("state")) != "ingested":
        if state == "failed":
            sys.exit("The batch of 100 failed.")
        time.sleep(0.25)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--viral", type=int, default=20_000, help="posts on one event that are ingested meanwhile")
    parser.add_argument("--rounds", type=int, default=10)
    args, start = parser.parse_args(), time.perf_counter()
    with TemporaryDirectory() as scratch:
        home = shutil.copytree(args.home, Path(scratch, "home"))
        os.environ["EVENTALIGN_HOME"] = str(home)
        stores = load_settings()
        if (
            stores.database_url
            or stores.milvus_uri
            or not all(
                str(place).startswith(str(home)) for place in (stores.archive_url, stores.receive_dir, stores.wash_path)
            )
        ):
            sys.exit("This home keeps data outside its folder, which the benchmark would write to.")
        batch = write_batch(Path(scratch, "viral"), viral(args.viral))
        with served() as client:
            measure(client, lambda rounds: rounds < 1)  # loads the models and the keyword index
            phases = {"at rest": measure(client, lambda rounds: rounds < args.rounds)}
            seconds = arrival(client, Path(scratch, "arrival"), home / "resource_receive")
            with subprocess.Popen([COMMAND, "ingest", batch]) as ingest:
                phases["during an ingest"] = measure(client, lambda _: ingest.poll() is None)
            phases["after it"] = measure(client, lambda rounds: rounds < args.rounds)
            largest = client.get("/api/events?order=size&limit=1").json()["items"][0]["size"]
    print(f"{'ms, median / 95th':18}", *(f"{phase:>18}" for phase in phases))
    for times in phases.values():
        times["all pages"] = [each for name, found in times.items() if name != BARE for each in found]
    for name in phases["at rest"]:
        cells = ("{:.0f} / {:.0f}".format(*np.percentile(times[name], [50, 95])) for times in phases.values())
        print(f"{name:18}", *(f"{cell:>18}" for cell in cells))
    print(f"The largest event now has {largest:,} sources. A batch of 100 showed its events after {seconds:.1f} s.")
    print(f"Load average: {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")
    print(f"This took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
