import os
from zoneinfo import ZoneInfo

import pytest

from resources.errors import UserError
from resources.settings import Settings, load_settings


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("scan_secs: 3", "config.yaml: scan_secs: there is no such setting"),
        ("timezone: Mars/Olympus", "config.yaml: timezone"),
        ("a: 1\n\tb: 2", "config.yaml, line 2"),
        ("upload_mb: 1\n\n'upload_mb': 2", "config.yaml, line 3: upload_mb is already set on line 1"),
        ("fields:\n  news:\n    id: a\n    id: b", "config.yaml, line 4: id is already set on line 3"),
        ("just words", "setting: value"),
        ("caption_model: 2024-13-01", "config.yaml: .* in quotes"),
    ],
)
def test_bad_settings_name_the_place(tmp_path, content, message):
    del os.environ["EVENTALIGN_TIMEZONE"]
    (tmp_path / "config.yaml").write_text(content)
    with pytest.raises(UserError, match=message):
        load_settings(tmp_path)


def test_a_key_may_override_one_that_it_inherits(tmp_path):
    (tmp_path / "config.yaml").write_text("fields:\n  news: &news {id: a, text: b}\n  wiki: {<<: *news, id: c}")
    assert load_settings(tmp_path).fields["wiki"] == {"id": ["c"], "text": ["b"]}


def test_a_machine_whose_zone_has_no_name_is_asked_for_one(tmp_path, monkeypatch):
    del os.environ["EVENTALIGN_TIMEZONE"]
    monkeypatch.setattr("resources.settings.get_localzone", lambda: "local")  # as where /etc/localtime is a copy
    with pytest.raises(UserError, match="Set EVENTALIGN_TIMEZONE"):
        load_settings(tmp_path)


def test_variables_win_and_paths_count_from_the_home(tmp_path):
    (tmp_path / "config.yaml").write_text("scan_seconds: 5\r\nreceive_dir: 收件\r\n", "utf-16")
    os.environ["EVENTALIGN_SCAN_SECONDS"] = "7"
    settings = load_settings(tmp_path)
    assert (settings.scan_seconds, settings.receive_dir) == (7, tmp_path / "收件")
    os.environ["EVENTALIGN_DATABSE_URL"] = "mysql://u:secret@host/db"
    with pytest.raises(UserError, match=r"^EVENTALIGN_DATABSE_URL: there is no such setting\.$"):
        load_settings(tmp_path)


def test_a_variable_gives_a_mapping_as_json(tmp_path):
    os.environ["EVENTALIGN_TIMEZONES"] = '{"news": "Asia/Taipei"}'
    assert load_settings(tmp_path).zone("news") == ZoneInfo("Asia/Taipei")
    for wrong in ("news: Asia/Taipei", '{"news": "Mars/Olympus"}'):
        os.environ["EVENTALIGN_TIMEZONES"] = wrong
        with pytest.raises(UserError, match=r"^EVENTALIGN_TIMEZONES"):
            load_settings(tmp_path)


def test_settings_built_from_values_take_nothing_from_the_environment(tmp_path):
    os.environ.update(EVENTALIGN_SCAN_SECONDS="7", EVENTALIGN_UPLOAD_MB="9")
    settings = Settings(home=tmp_path, timezone="UTC", scan_seconds=1)
    assert (settings.scan_seconds, settings.upload_mb) == (1, 100)
