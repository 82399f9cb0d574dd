"""How quickly a real `eventalign serve` answers on a home: each page and route, and search during an ingest.

python benchmarks/explorer.py HOME [--viral 5000] [--rounds 5] [--in-place]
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
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import httpx
import numpy as np
from synthetic import viral, write_batch

from eventalign.web.routes.watches import SEEN_COOKIE
from resources.settings import Settings, load_settings

COMMAND = Path(sys.executable).with_name("eventalign")
type Times = dict[str, list[float]]  # milliseconds, by the kind of request
KINDS = ("sources", "events", "passages")


@contextmanager
def served() -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        port, dagster_port = one.getsockname()[1], other.getsockname()[1]
    command = [COMMAND, "serve", f"--port={port}", f"--dagster-port={dagster_port}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            cookies = {SEEN_COOKIE: str(time.time())}  # a reader who has seen what the home holds
            client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=3600, cookies=cookies)
            while server.poll() is None:
                with suppress(httpx.ConnectError):
                    client.get("/static/icon.svg")
                    break
                time.sleep(0.5)
            yield client
        finally:
            server.terminate()


def addresses(client: httpx.Client) -> dict[str, str]:
    """Those of the largest event and of what it names, which are among the slowest of their kinds."""

    def first(route: str) -> dict[str, Any]:
        return next(iter(client.get(f"/api/{route}").json()["items"]), {})

    event, batch = first("events?order=size&limit=1"), quote(first("batches?limit=1")["batch"], safe="")
    day, query = (first("events?limit=1")["end"] or "2000-01-01")[:10], quote(event["title"])
    place = quote(first("events?order=size&limit=1&source_type=news").get("place_key") or "Q30", safe="")
    story = first("stories?limit=1").get("story_id")
    found = {
        "a static file": "/static/icon.svg",
        "events": "/",
        "events, a later page": "/?offset=500",
        "events, largest": "/?order=size",
        "events, growing": "/?order=growth",
        "events, of the last day": f"/?since={day}",
        "events, of all years": "/?since=1900-01-01",
        "events, largest of all years": "/?since=1900-01-01&order=size",
        "events, by type": "/?source_type=news",
        "events, by a rare type": "/?source_type=document",
        "events, by language": "/?language=zh",
        "events, by a rare language": "/?language=th",
        "events, by place": f"/?place={place}",
        "events, by mention": f"/?mention={place}",
        "the largest event": f"/events/{event['event_id']}",
        "its report": f"/api/events/{event['event_id']}/report",
        "a source": f"/sources/{event['core_id']}",
        "an entity": f"/entities/{quote((event['places'] + event['entities'])[0]['key'], safe='')}",
        **({"a story": f"/stories/{story}"} if story else {}),
        **{page: f"/{page}" for page in ("stories", "batches", "corrections", "alerts", "feeds", "collections")},
        "a batch": f"/batches/{batch}",
        "API, 1,000 events": "/api/events?limit=1000",
        "API, 1,000 sources": "/api/sources?limit=1000",
        "API, 1,000 changes": "/api/changes?limit=1000",
        "API, entities by name": "/api/entities?name=port",
        "API, match": f"/api/match?text={query}",
        "search, by type": f"/search?q={query}&source_type=news",
        "search, by time": f"/search?q={query}&until={day}",
        "search, by place": f"/search?q={query}&place={place}",
    }
    return found | {f"API, 1,000 {kind} found": f"/api/search?q={query}&kind={kind}&limit=1000" for kind in KINDS}


def milliseconds(client: httpx.Client, address: str) -> float:
    start = time.perf_counter()
    client.get(address).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def time_pages(client: httpx.Client, rounds: int) -> None:
    print(f"{'ms':28}{'first':>8}{'then':>8}")
    for name, address in addresses(client).items():
        first, *later = (milliseconds(client, address) for _ in range(rounds + 1))
        print(f"{name:28}{first:8.0f}{np.median(later):8.0f}", flush=True)


def time_searches(client: httpx.Client, queries: Iterator[str], going_on: Callable[[int], bool]) -> Times:
    """One search at a time. The queries differ, so that nothing kept from an earlier one helps."""
    times = defaultdict(list)
    while going_on(len(times["all"])):
        for kind in KINDS:
            times[kind].append(milliseconds(client, f"/search?kind={kind}&q={quote(next(queries))}"))
            times["all"].append(times[kind][-1])
    return times


def print_searches(phases: dict[str, Times]) -> None:
    print(f"{'search, ms, median / 95th':28}", *(f"{phase:>18}" for phase in phases))
    for kind in (*KINDS, "all"):
        cells = ("{:.0f} / {:.0f}".format(*np.percentile(times[kind], [50, 95])) for times in phases.values())
        print(f"{kind:28}", *(f"{cell:>18}" for cell in cells))
    rest, during = phases["at rest"]["all"], phases["during an ingest"]["all"]
    ratio = np.percentile(during, 95) / np.percentile(rest, 95)
    print(f"During the ingest, the 95th percentile of {len(during)} searches is {ratio:.1f} times that at rest.")


def arrival(client: httpx.Client, folder: Path, receive: Path) -> float:
    """Seconds from a batch of 100 with a manifest to its bindings."""
    posts = ((kind, post | {"id": f"arrival-{post['id']}"}) for kind, post in viral(100))
    (file,) = write_batch(folder, posts).rglob("*.bcp")
    manifest = {"files": {str(file.relative_to(folder)): {"size": file.stat().st_size}}}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    shutil.move(folder, receive)
    start = time.perf_counter()
    while (state := client.get(f"/api/batches/{folder.name}").json().get("state")) != "ingested":
        if state == "failed":
            sys.exit("The batch of 100 failed.")
        time.sleep(0.25)
    return time.perf_counter() - start


def keeps_data_elsewhere(stores: Settings) -> bool:
    places = stores.archive_url, stores.receive_dir, stores.wash_path
    inside = all(str(place).startswith(str(stores.home)) for place in places)
    return bool(stores.database_url or stores.milvus_uri or not inside)


def measure(home: Path, scratch: Path, options: argparse.Namespace) -> None:
    os.environ["EVENTALIGN_HOME"] = str(home)
    stores = load_settings()
    if not options.in_place and keeps_data_elsewhere(stores):
        sys.exit("This home keeps data outside its folder, which the benchmark would write to. See --in-place.")
    batch, start = write_batch(scratch / "viral", viral(options.viral)), time.perf_counter()
    with served() as client:
        titles = [event["title"] for event in client.get("/api/events?min_size=2&limit=1000").json()["items"]]
        queries = cycle(random.Random(0).sample(titles, len(titles)))
        time_searches(client, queries, lambda done: done < 9)  # they wait for the indexes and the models
        waiting = client.get("/api/search").json()["waiting"]
        print(f"Search was ready after {time.perf_counter() - start:.0f} s. {waiting:,} sources wait for `index`.")
        time_pages(client, options.rounds)
        phases = {"at rest": time_searches(client, queries, lambda done: done < 20 * options.rounds)}
        with subprocess.Popen([COMMAND, "ingest", batch]) as ingest:
            phases["during an ingest"] = time_searches(client, queries, lambda _: ingest.poll() is None)
        phases["after it"] = time_searches(client, queries, lambda done: done < 20 * options.rounds)
        print_searches(phases)
        print(
            f"A batch of 100 showed its events after {arrival(client, scratch / 'arrival', stores.receive_dir):.1f} s."
        )
    print(f"Load average: {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--viral", type=int, default=5000, help="posts on one event that are ingested meanwhile")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--in-place", action="store_true", help="use the home and not a copy; it gains two batches")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        home = options.home.resolve() if options.in_place else shutil.copytree(options.home, Path(scratch, "home"))
        measure(home, Path(scratch), options)


if __name__ == "__main__":
    main()
