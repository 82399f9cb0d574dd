"""`eventalign serve`, for real: the sensor, commands beside it, a browser, and how it ends."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

import dagster as dg
import httpx
import psutil
from playwright.sync_api import expect, sync_playwright

from alignment_assets.events.revisions import EVENTS_LOCK
from eventalign.orchestration.instance import open_instance
from preprocessing_assets import batches
from preprocessing_assets.batches.scanning import scan
from tests.driving import COMMAND, command, take_in, write_batch
from tests.eventalign.newsroom import FIRE, FLOOD
from tests.servers import free_port, listening, program, wait_for

NOTES = "# Harbour minutes\n\n## Dredging\n\nThe board agreed to dredge the Quillon channel before the autumn tides.\n"


@contextmanager
def served(ending):
    """Yield the two addresses. At the end, send the signal and see every process go."""
    ports = free_port(), free_port()
    server = subprocess.Popen([COMMAND, "serve", "--port", str(ports[0]), "--dagster-port", str(ports[1])])
    try:
        wait_for(lambda: server.poll() is not None or all(map(listening, ports)))
        yield [f"http://127.0.0.1:{port}" for port in ports]
        family = psutil.Process(server.pid).children(recursive=True)
        server.send_signal(ending)
        assert server.wait(60) == (-ending if ending == signal.SIGKILL else 0)
        assert len(family) >= 3
        wait_for(lambda: not any(map(is_alive, family)), 10)
    finally:
        server.kill()
        server.wait()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_from_a_slow_batch_and_an_upload_to_a_correction(tmp_path):
    os.environ.update(EVENTALIGN_SCAN_SECONDS="1", EVENTALIGN_STABLE_SCANS="1")
    with served(signal.SIGTERM) as (explorer, dagster), httpx.Client(base_url=f"{explorer}/api", timeout=60) as api:
        # The batch grows for as long as it takes the sensor to see it twice.
        folder, records, seen = tmp_path / "home" / "resource_receive" / "slow", FLOOD + FIRE, set()
        deadline = time.monotonic() + 120
        while len(seen) < 2:
            write_batch(folder, news=records[:2])
            if (batch := api.get("/batches/slow")).is_success:
                assert batch.json()["state"] == "watching"
                seen.add(batch.json()["changed_at"])
            assert time.monotonic() < deadline
            time.sleep(0.2)
        write_batch(folder, news=records)

        with (
            sync_playwright() as playwright,
            playwright.chromium.launch(executable_path=program("chromium")) as browser,
        ):
            page, faults = browser.new_page(base_url=explorer), []
            page.set_default_timeout(60_000)
            expect.set_options(timeout=300_000)
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", faults.append)
            page.on(
                "request", lambda request: request.url.startswith((explorer, "data:")) or faults.append(request.url)
            )
            upload(page)
            wait_for(lambda: api.get("/batches/slow").json()["state"] == "ingested")
            search(page)
            correct(page)
            page.goto("/api/docs")
            expect(page.get_by_text("/api/changes")).to_be_visible()
            assert faults == []

        assert "Dredging" in command("search", "Quillon channel", "--kind", "passages", "--json").stdout
        assert "already running" in command("serve", expect=1).stderr
        batch = api.get("/batches/slow").json()
        assert (batch["revisions"], batch["read"]) == (1, len(records))
        runs = {"query": "{runsOrError {... on Runs {results {tags {key value}}}}}"}
        results = httpx.post(f"{dagster}/graphql", json=runs).json()["data"]["runsOrError"]["results"]
        # It ran once: alone, or together with the upload if both were ready at one tick.
        assert sum(any(tag["value"] == "slow" for tag in run["tags"]) for run in results) == 1
        assert (
            httpx.post(f"{dagster}/graphql", json=runs, headers={"Origin": "http://other.example"}).status_code == 403
        )


def upload(page):
    page.goto("/collections")
    page.get_by_label("Name of a new collection").fill("Minutes")
    page.get_by_role("button", name="Create").click()
    page.get_by_label("Documents to upload").set_input_files(
        {"name": "harbour.md", "mimeType": "text/markdown", "buffer": NOTES.encode()}
    )
    page.get_by_role("button", name="Upload", exact=True).click()
    expect(page.get_by_role("row", name="harbour.md")).to_contain_text("ready")  # with no reload


def search(page):
    page.get_by_role("link", name="Search in it").click()
    page.get_by_role("searchbox").fill("董事会同意在秋季前疏浚航道")  # the same sentence in Chinese
    page.keyboard.press("Enter")
    expect(page.locator(".hit").first).to_contain_text("Quillon")
    page.goto("/search?q=Orra+river&kind=events")
    page.locator(".hit h3 a").first.click()


def correct(page):
    members = page.locator(".member")
    expect(members).to_have_count(len(FLOOD))
    members.last.locator("summary").click()
    expect(members.last.locator(".evidence")).to_contain_text("Carlisle")
    members.nth(2).get_by_role("checkbox").check()
    page.get_by_role("button", name="Split off").dblclick()
    expect(members).to_have_count(1)
    page.go_back()
    expect(members).to_have_count(len(FLOOD) - 1)
    expect(page.locator(".member :checked")).to_have_count(0)
    page.go_forward()
    page.get_by_role("button", name="Undo").click()
    expect(members).to_have_count(len(FLOOD))


def test_runs_from_the_ui_wait_their_turn_terminate_is_final_and_nothing_outlives_a_killed_server(home):
    def ask(query):
        return httpx.post(f"{dagster}/graphql", json={"query": query}, timeout=60).json()["data"]

    def statuses():
        return [run.status.value for run in reversed(instance.get_runs())]

    os.environ.update(EVENTALIGN_SCAN_SECONDS="0", EVENTALIGN_STABLE_SCANS="1")
    take_in(home, write_batch(home.settings.home / "old", news=FIRE))
    home.vectors.close()
    folder = write_batch(home.settings.receive_dir / "new", news=FLOOD)
    batches.accept(home.db, folder, scan(folder).signature, "round")
    with open_instance(home) as instance, home.db.lock(EVENTS_LOCK), served(signal.SIGKILL) as (_, dagster):
        wait_for(lambda: instance.get_materialized_partitions(dg.AssetKey("topic_representations")))  # now it waits
        ask("""mutation {launchRun(executionParams: {
            selector: {repositoryLocationName: "eventalign", repositoryName: "__repository__", jobName: "__ASSET_JOB",
                assetSelection: [{path: ["big_wash_json"]}], assetCheckSelection: []},
            executionMetadata: {tags: [{key: "dagster/partition", value: "old"}]}}) {__typename}}""")
        time.sleep(3)  # three turns of the queue
        assert statuses() == ["STARTED", "QUEUED"]
        ask(f'mutation {{terminateRun(runId: "{instance.get_runs()[-1].run_id}") {{__typename}}}}')
        wait_for(lambda: batches.find(home.db, "new").state == "failed" and statuses()[-1] == "SUCCESS")
        assert statuses() == ["CANCELED", "SUCCESS"]
        assert "terminated" in batches.find(home.db, "new").reason


def test_it_refuses_to_start_unsafely_or_on_a_taken_port():
    # The name is refused before it is looked up or bound.
    assert "needs a token" in command("serve", "--host", "desk.invalid", expect=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = "--port", taken.getsockname()[1], "--dagster-port", free_port()
        assert "Choose another --host or --port" in command("serve", *ports, expect=1).stderr
