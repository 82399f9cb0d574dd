"""Which sources of a sampled event are aligned again."""

from types import SimpleNamespace

import numpy as np
import pytest
import sqlalchemy as sa

from alignment_assets.events.recall import Recalled
from alignment_assets.events.splitting import unsettled_members
from resources.mysql.schema import T_Event_Bind


@pytest.mark.parametrize(
    ("leaving", "pinned", "expected"), [(1, False, 0), (5, False, 50), (1, True, 50)], ids=["stray", "split", "pinned"]
)
def test_the_whole_event_is_aligned_if_much_of_its_sample_parts_from_its_id(home, leaving, pinned, expected):
    rows = [{"source_id": f"s{n}", "event_id": "e", "reason": "", "stamp": ""} for n in range(50)]
    items = [SimpleNamespace(source_id=f"s{n}", event_id="e", pinned=pinned and n < leaving) for n in range(20)]
    alignment = SimpleNamespace(items=items, cluster=(np.arange(20) < leaving).astype(int))
    with home.db.write() as connection:
        connection.execute(sa.insert(T_Event_Bind), rows)
        assert len(unsettled_members(connection, alignment, Recalled(items, {"s19"}, {"e": 50}))) == expected
