"""How long each page and route takes on a home, just after a write and then again, without a server.

python benchmarks/pages.py HOME [--search] [--in-place]
"""

import argparse
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from explorer import addresses, keeps_data_elsewhere
from fastapi.testclient import TestClient

from eventalign.search.keywords.index import refresh_keywords
from eventalign.search.search import warm_up
from eventalign.web.app import create_app
from eventalign.web.routes.watches import SEEN_COOKIE
from resources.home import Home, open_home
from resources.settings import load_settings

QUERIES = ("police", "警方", "Ballarat", "火山喷发", "flood OR 洪水", "police -Boston")  # common, rare, with operators


def timed(work: Callable[[], object]) -> str:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return f"{1000 * (time.perf_counter() - wall):10,.0f}{1000 * (time.process_time() - cpu):10,.0f}"


def time_page(home: Home, client: TestClient, name: str, address: str) -> None:
    with home.db.write():
        pass  # any write discards the answers that pages keep
    times = [timed(lambda: client.get(address).raise_for_status()) for _ in range(2)]
    print(f"{name:32}", *times, sep="", flush=True)


def measure(home: Home, search: bool) -> None:
    client = TestClient(create_app(home), base_url="http://localhost", cookies={SEEN_COOKIE: str(time.time())})
    pages = addresses(client)
    searches = {name: pages.pop(name) for name in list(pages) if "/search" in pages[name]}
    print(f"{'ms':32}{'first':>10}{'its CPU':>10}{'again':>10}{'its CPU':>10}")
    for name, address in pages.items():
        time_page(home, client, name, address)
    client.cookies[SEEN_COOKIE] = "0"
    time_page(home, client, "events, when all are new", "/")
    if search:
        print(f"{'updating the keyword index':32}{timed(partial(refresh_keywords, home))}")
        print(f"{'loading vectors and models':32}{timed(partial(warm_up, home))}")
        for name, address in ({f"search for {q}": f"/search?q={q}" for q in QUERIES} | searches).items():
            time_page(home, client, name, address)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--search", action="store_true", help="also time searches, and making them ready")
    parser.add_argument("--in-place", action="store_true", help="use the home and not a copy; it is upgraded")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = options.home if options.in_place else shutil.copytree(options.home, Path(scratch, "home"))
        settings = load_settings(folder.resolve())
        if not options.in_place and keeps_data_elsewhere(settings):
            sys.exit("This home keeps data outside its folder, which the benchmark would write to. See --in-place.")
        with open_home(settings) as home:
            measure(home, options.search)


if __name__ == "__main__":
    main()
