"""Invented records, and looking at a home from outside."""

import sqlalchemy as sa

from eventalign.exports import TABLES
from tests.driving import export

TIME = "2024-03-05T08:00:00Z"
FLOOD = [
    {"id": f"flood{number}", "text": text, "created_at": TIME}
    for number, text in enumerate(
        [
            "Police said the Orra river flooded the old market in Lisbon on Tuesday, and 300 residents were evacuated.",
            "Officials say 300 residents were evacuated on Tuesday after the Orra river flooded Lisbon's old market.",
        ]
    )
]
OTHERS = [
    {"id": "choir", "title": "Oslo school choir wins a national prize", "created_at": "2023-01-09T10:00:00Z"},
    {"id": "comet", "title": "天文台宣布发现一颗新彗星 🌠", "created_at": "2022-07-01T23:30:00.123456Z"},
]
POSTS = [
    {"id": "1", "text": "The Orra river has flooded Lisbon's old market, police say", "created_at": TIME},
    {"id": "2", "text": "lol"},
]


def everything(home):
    return {table: export(home, table) for table in TABLES}


def run_sql(home, *statements):
    with home.db.write() as connection:
        for statement in statements:
            connection.execute(sa.text(statement))
