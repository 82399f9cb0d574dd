import io

import pytest

from preprocessing_assets.sources.readers.tables import table_rows
from resources.errors import UserError


def rows(text):
    return list(table_rows(io.StringIO(text), str.lower, {"id", "name"}.issubset))


def test_rows_keep_their_lines():
    text = 'Notes\n"ID";"Name"\n1;"two\nlines"\n;\nID;Name\n2;"Pier" Road\n\x1a'
    assert rows(text) == [(3, {"id": "1", "name": "two\nlines"}), (7, {"id": "2", "name": '"Pier" Road'})]


@pytest.mark.parametrize("body", ['1,"Pier\n2,Dock\n', '"1,Pier\n2,Dock\n', '1,"Pier'])
def test_an_open_quotation_in_any_column_is_refused(body):
    with pytest.raises(UserError, match="line 2: a quotation does not end"):
        rows(f"id,name\n{body}")
