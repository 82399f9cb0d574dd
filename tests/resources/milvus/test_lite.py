"""Milvus Lite's process, which serves one folder after another."""

import numpy as np
import psutil
import pytest

from resources.errors import UnavailableError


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
        assert len(home.vectors.connect().list_collections()) == 1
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
