import pytest

from alignment_assets.fingerprint.aliases.files import read_aliases
from alignment_assets.fingerprint.model import Alias
from resources.errors import UserError

TABLE = "alias,qid,name,kind\n港口观察协会,Q900000001,Harbour Watch,organisation\n老码头仓库区,,Old Pier,place\n"
ALIASES = [
    Alias("港口观察协会", "Q900000001", "Harbour Watch", "organisation"),
    Alias("老码头仓库区", None, "Old Pier", "place"),
]


@pytest.mark.parametrize(
    "data",
    [
        TABLE.encode(),
        TABLE.encode("gb18030"),
        TABLE.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace(",", "\t").encode("utf-16"),
        ("Our names\n\n" + TABLE.replace(",", " , ").replace("alias", "Alias") + ",,,\n").encode(),
        TABLE.replace("Q9", "https://www.wikidata.org/wiki/Q9").replace("organisation", "Organization").encode(),
    ],
)
def test_tables_are_read_as_spreadsheets_save_them(tmp_path, data):
    (path := tmp_path / "names.csv").write_bytes(data)
    assert read_aliases(path) == ALIASES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Pier,Q1,Pier,place\n", "has no header"),
        (TABLE + "Pier,12,Pier,place\n", "line 4: '12' is not a QID"),
        (TABLE + "Pier,,Pier,boat\n", "line 4: 'boat' is not a kind"),
        (TABLE + "Pier,,,place\n", "line 4: 'Pier' has neither"),
        (TABLE + "Pier,,Pier, Old,place\n", "line 4: there are more cells"),
        (TABLE + 'Pier,,"Pier,place\nDock,,Dock,place\n', "line 4: "),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, message):
    (path := tmp_path / "names.csv").write_text(text, "utf-8")
    with pytest.raises(UserError, match=f"names.csv.*{message}"):
        read_aliases(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"gone\.csv cannot be read"):
        read_aliases(tmp_path / "gone.csv")
