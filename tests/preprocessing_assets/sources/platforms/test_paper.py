import pytest

from preprocessing_assets.sources.platforms.paper import map_paper


def edited(stated):
    return map_paper({"title": "Tides", "authors": "Ann Roe", "updated": stated})["edited"]


@pytest.mark.parametrize(
    "stated",
    ["2024-03-15T23:30:00-05:00", "15/03/2024", "3/15/2024", "15.03.2024", "2024/3/15", "15 Mar 2024", "2024年3月15日"],
)
def test_the_day_of_an_update_is_read_as_spreadsheets_spell_it(stated):
    assert edited(stated) == "2024-03-15"


@pytest.mark.parametrize("stated", ["04/03/2024", "45366", "yes"])
def test_an_unclear_day_is_left_out_and_the_paper_stays(stated):
    assert edited(stated) is None
