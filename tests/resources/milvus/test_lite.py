"""Milvus Lite's process, which serves one folder after another."""

from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor, wait
from stat import S_IMODE

import numpy as np
import psutil
import pytest

from resources.errors import UnavailableError
from resources.milvus.lite_server import LiteClient


def server_of(home):
    port = int(home.settings.home.joinpath(".milvus.owner").read_text().rpartition(":")[2])
    (server,) = [
        child
        for child in psutil.Process().children()
        if child.status() != psutil.STATUS_ZOMBIE
        and any(each.status == psutil.CONN_LISTEN and each.laddr.port == port for each in child.net_connections())
    ]
    return server


def test_one_process_serves_homes_in_turn_and_its_death_loses_nothing(make_home):
    homes, servers = [make_home("first"), make_home("second")], []
    for number, home in enumerate(homes):
        home.vectors.upsert("topics", "model", [number], ["any"], np.eye(1, 3, dtype=np.float32))
        assert len(home.vectors.connect().names()) == 1
        servers.append(server_of(home))
        home.vectors.close()
    assert servers[0] == servers[1]
    servers[0].kill()
    servers[0].wait()
    assert [home.vectors.ids("topics") for home in homes] == [{0}, {1}]


def test_a_folder_that_cannot_be_served_has_its_cause_in_the_log(home):
    home.settings.home.joinpath("milvus").touch()
    with pytest.raises(UnavailableError, match=r"did not start; see .*milvus\.log"):
        home.vectors.reach()
    assert "Error" in home.settings.home.joinpath("milvus.log").read_text()


def test_a_call_needs_the_key_of_the_home(home):
    home.vectors.reach()
    key, port = home.settings.home.joinpath(".milvus.owner").read_text().split(":")
    assert LiteClient(f"{key}:{port}").names() == []
    with pytest.raises(UnavailableError):
        LiteClient(f"{key[::-1]}:{port}").names()


@pytest.mark.parametrize(("before", "after"), [(0o644, 0o600), (0o664, 0o660)])
def test_only_who_may_write_to_the_home_can_read_the_key(home, before, after):
    (address := home.settings.home / ".milvus.owner").touch()
    address.chmod(before)
    home.vectors.reach()
    assert S_IMODE(address.stat().st_mode) == after


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="it changes the limit of another process")
def test_it_answers_again_after_running_out_of_files(home):
    home.vectors.reach()
    server, client = server_of(home), home.vectors.connect()
    limits = server.rlimit(psutil.RLIMIT_NOFILE)
    server.rlimit(psutil.RLIMIT_NOFILE, (1, limits[1]))
    answer = ThreadPoolExecutor(1).submit(lambda: [client.exists("any") for _ in range(2)])
    wait([answer], 0.2)
    server.rlimit(psutil.RLIMIT_NOFILE, limits)
    try:
        assert answer.result(5) == [False, False]
    finally:
        server.kill()


def test_vectors_come_back_exactly_and_a_second_write_replaces_the_first(home):
    first, second = np.random.default_rng(0).normal(size=(2, 50, 384)).astype(np.float32)
    for vectors in first, second:
        home.vectors.upsert("topics", "model", range(50), ["any"] * 50, vectors)
        home.vectors.close()
    (shard,) = home.vectors.connect().names()
    stored = dict(home.vectors.connect().read(shard, list(range(60))))
    assert np.array_equal([np.frombuffer(b64decode(text), np.float32) for text in stored.values()], second)
