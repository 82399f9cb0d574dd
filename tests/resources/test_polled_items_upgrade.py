from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command, config

from resources.mysql import migrations
from resources.mysql.database import Database, parse_url
from resources.mysql.feed_schema import T_Polled_Item
from tests.servers import new_database


@pytest.mark.parametrize("kind", ["sqlite", "mysql", "postgresql"])
def test_the_items_that_feeds_gave_survive_an_upgrade(request, tmp_path, kind):
    url = f"sqlite:///{tmp_path}/old.sqlite" if kind == "sqlite" else new_database(request.getfixturevalue(kind))
    with closing(Database(parse_url(url))) as db:
        with db.bare_engine.begin() as connection:
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(migrations.FOLDER))
            command.upgrade(settings, "0009")
            old = sa.Table("T_Feed_Item", sa.MetaData(), autoload_with=connection)
            connection.execute(old.insert().values([("a", "1", True, 1), ("b", "1", False, 3)]))
        stored = T_Polled_Item.c
        rows = db.all(sa.select(*stored["item", "version", "page", "has_page", "page_tries"]).order_by(stored.item))
    assert rows == [("a", "1", "", True, 1), ("b", "1", None, False, 3)]
