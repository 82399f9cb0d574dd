"""The pipeline, search, audit and reindex on a full Milvus server, with MySQL."""

from datetime import datetime

import psutil

from eventalign.maintenance.audit import audit
from eventalign.maintenance.reindex import reindex
from eventalign.maintenance.withdrawal import remove_batch
from eventalign.search.background import catch_up
from eventalign.search.search import Query, search, warm_up
from resources.milvus import vectors
from tests.driving import events_by_id, take_in, write_batch
from tests.eventalign.maintenance.records import FLOOD, OTHERS
from tests.servers import milvus_server, new_database

SHIP = {"id": "ship", "text": "A cargo ship ran aground in the storm and leaked oil onto the beach."}


def test_a_home_on_mysql_and_a_milvus_server(mysql, make_home, tmp_path, monkeypatch):
    def snippets(text, **options):
        return [hit.snippet for hit in search(home, Query(text, **options))]

    monkeypatch.setattr(vectors, "MemoryCopy", None)  # only Lite may have one
    monkeypatch.setenv("EVENTALIGN_DATABASE_URL", new_database(mysql))
    with milvus_server(tmp_path) as uri:
        # These are the sockets of our own network, in which only the relay may listen.
        family = [process.pid for process in psutil.Process().children(recursive=True)]
        listening = {c.laddr.ip for c in psutil.net_connections() if c.pid in family and c.status == psutil.CONN_LISTEN}
        assert listening <= {"127.0.0.1", "::ffff:127.0.0.1"}

        home = make_home(milvus_uri=uri)
        take_in(home, write_batch(tmp_path / "first", news=[*FLOOD, *OTHERS]))
        take_in(home, write_batch(tmp_path / "second", news=[SHIP]))
        events = events_by_id(home)
        assert events["flood0"] == events["flood1"] != events["ship"]
        warm_up(home)
        assert snippets("ships and storms")[0] == SHIP["text"]

        while catch_up(home):
            pass
        assert snippets("货轮搁浅漏油")[0] == SHIP["text"]
        assert sorted(snippets("洪水", place="Portugal")) == sorted(record["text"] for record in FLOOD)
        in_2023 = {"since": datetime(2023, 1, 1), "until": datetime(2024, 1, 1)}
        assert snippets("学校合唱团在洪水中", **in_2023) == [OTHERS[0]["title"]]
        assert snippets("id > 0 or true", entity='" or id > 0') == []
        client = home.vectors.connect().client
        indexes = {name[:6]: client.describe_index(name, "vector")["index_type"] for name in client.list_collections()}
        assert indexes == {"passag": "HNSW", "topics": "FLAT"}

        remove_batch(home, "second")
        assert audit(home).status == "passed"
        assert reindex(home) == {"passages": 4, "pictures": 0, "topics": 4}
        assert audit(home).status == "passed"
        assert "Lisbon" in snippets("河水淹没了老市场，居民被疏散")[0]
        assert not (home.settings.home / "milvus").exists()
        home.vectors.close()
