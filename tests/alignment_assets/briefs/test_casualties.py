"""Reading casualty figures, and following them over time."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from alignment_assets.briefs.casualties import stated_figures
from alignment_assets.briefs.model import Source
from alignment_assets.briefs.tolls import tolls

NOON = datetime(2024, 5, 6, 12, tzinfo=UTC)


def read(text):
    return ", ".join(
        f"{one.harm} {one.bound} {one.value}".replace(" exactly", "") for one in stated_figures(text, 2024)
    )


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("Twenty-three people were killed and 1,204 injured", "dead 23, injured 1204"),
        ("Blast kills at least twelve, wounds more than two hundred", "dead at least 12, injured more than 200"),
        ("1 killed 2 injured at the docks", "dead 1, injured 2"),
        ("About a dozen miners are still missing", "missing about 12"),
        ("Death toll from the ferry disaster rises from 9 to 31", "dead 31"),
        ("Landslide toll tops 100", "dead more than 100"),
        ("The number of injured has risen to 48.", "injured 48"),
        ("Five people, including two children, died in the fire.", "dead 5"),
        ("The flood claimed seven lives", "dead 7"),
        ("No injuries were reported.", "injured 0"),
        ("There were no casualties.", "dead 0, injured 0"),
        ("Thirty people were killed or injured.", "casualties 30"),
        ("Two nurses died. In all, nine people were killed.", "dead 9"),
        ("Four more deaths bring the toll to 19.", "dead 19"),
        ("Two gunmen killed six people.", "dead 6"),
        ("Three people were killed on 6 May 2024.", "dead 3"),
        ("Six died in the blaze, the worst since 1998.", "dead 6"),
        ("事故造成3人死亡5人受伤，另有两人失联。", "dead 3, injured 5, missing 2"),
        ("2名司机死亡、7名乘客受伤", "dead 2, injured 7"),
        ("死亡3人受伤15人", "dead 3, injured 15"),
        ("至少二十三人遇难，一百零五人受伤", "dead at least 23, injured 105"),
        ("國道車禍釀三死五傷", "dead 3, injured 5"),
        ("遇难人数上升至1.2万人", "dead 12000"),
        ("死亡人数增至12人", "dead 12"),
        ("两百五十多名乘客下落不明", "missing more than 250"),
        ("爆炸造成30余人死伤", "casualties more than 30"),
        ("火灾未造成人员伤亡", "dead 0, injured 0"),
        ("１２人遇难", "dead 12"),
        ("The other two people listed as missing were found safe at home.", "missing 0"),
        ("All five missing hikers have been rescued", "missing 0"),
        ("The body of the last missing miner was recovered on Sunday.", "missing 0"),
        ("Everyone has been accounted for.", "missing 0"),
        ("No one is missing, police said.", "missing 0"),
        ("Both missing boats were found. Three people are still missing.", "missing 3"),
        ("The other two are still missing after one was rescued.", "missing 2"),
        ("All five missing as wreckage found", "missing 5"),
        ("失联的3名渔民均已获救", "missing 0"),
        ("另兩名失蹤者證實已自行返家。", "missing 0"),
        ("5名失联人员已全部找到", "missing 0"),
        ("最后一名失踪者的遗体被找到", "missing 0"),
        ("另两名失踪者获救，仍有3人失踪", "missing 3"),
        ("Ferry latest: 12 dead, 3 missing #渡轮", "dead 12, missing 3"),
    ],
)
def test_figures_are_read(text, figures):
    assert read(text) == figures


@pytest.mark.parametrize(
    "text",
    [
        "Man, 24, killed in crash",
        "Girl, 9 missing from her home",
        "A boy aged 5 died",
        "Mother of 3 killed",
        "He was killed 3 miles from home, and she died 2 days later.",
        "Flight 370 missing",
        "The crash on May 6 killed a cyclist.",
        "The war of 1812 killed many",
        "A blast at the same plant killed 14 people in 2019.",
        "Last year 40 people died on this road.",
        "A similar fire in Porto left nine dead.",
        "The toll could rise to 50.",
        "Bridge toll rises to $5",
        "Bridge toll rises to 5 euros",
        "Two officers shot and killed a suspect.",
        "Three children and two adults were killed.",
        "10-15 injured",
        "The remaining missing miners have not been found.",
        "The search goes on until all the missing are found.",
        "One of the other missing men was found.",
        "We pray that all those missing are found.",
        "Not everyone is accounted for.",
        "Both men remain missing after their boat was found capsized.",
        "Both remain missing with debris found nearby.",
        "Both brothers of the missing girl were found.",
        "另2名失踪者的衣物被找到。",
        "最后一名失踪者手机被找到。",
        "失踪者的行李均已找到",
        "其余失联人员正在设法找到。",
        "所有失踪人员中已找到2人。",
        "其余失踪人员已有3人获救。",
        "其余失踪者尚未找到",
        "另一名失踪者被找到",
        "希望失联人员全部获救",
        "The raid killed 11 civilians, 15 soldiers and a guide.",
        "Thirty whales stranded. Sadly five died.",
        "No serious injuries were reported.",
        "2019年该厂爆炸造成14人死亡。",
        "去年此路段有40人死亡",
        "一名24岁男子九死一生",
        "他被判2死刑",
        "数十人受伤",
        "火灾导致一位教师和三名学生死亡",
        "5名路人称见过失踪老人",
        "新增死亡病例3例",
        "有无人员伤亡尚不清楚",
    ],
)
def test_other_numbers_are_no_figures(text):
    assert read(text) == ""


def test_no_text_breaks_the_reader():
    pieces = (
        "12 1,000 0 ٣ ² 1.5 two hundred a dozen no killed dead toll to at least people , . - 人 死 伤 万 十 两 名 多 \n"
    )
    chance = random.Random(1)
    for _ in range(3000):
        text = chance.choice(["", " "]).join(chance.choices(pieces.split(" "), k=7))
        assert all(one.value >= 0 and one.quote for one in stated_figures(text, None))


def toll_of(*reports, **fields):
    """Each report is its hours after noon and its text."""
    sources = [
        Source(f"s{n}", "news", "en", published_at=None if hours is None else NOON + timedelta(hours=hours), text=text)
        for n, (hours, text) in enumerate(reports)
    ]
    for name, value in fields.items():
        setattr(sources[-1], name, value)
    (toll,) = tolls(sources[::-1], None)
    return [figure.value for figure in toll.figures], [f.value for f in toll.figures if f.current], toll.disputed


def test_a_rising_toll_is_no_disagreement():
    assert toll_of((0, "3 dead"), (2, "5人死亡"), (3, "Five dead"), (9, "Toll rises to 12")) == (
        [3, 5, 12],
        [12],
        False,
    )
    assert toll_of((0, "At least 10 dead"), (0.1, "12 dead")) == ([10, 12], [12], False)
    assert toll_of((0, "20 missing"), (5, "4 missing")) == ([20, 4], [4], False)


def test_the_missing_who_are_found_are_missing_no_more():
    found = "The other two people listed as missing were found safe."
    assert toll_of((0, "Five missing"), (48, found)) == ([5, 0], [0], False)


def test_disagreement_is_shown():
    assert toll_of((0, "12 dead"), (0.2, "15 dead")) == ([12, 15], [12, 15], True)
    assert toll_of((0, "15 dead"), (6, "12 dead")) == ([15, 12], [15, 12], True)
    assert toll_of((None, "12 dead"), (None, "15 dead")) == ([12, 15], [12, 15], True)
    assert toll_of((0, "At least 15 dead"), (6, "Death toll revised down to 12")) == ([15, 12], [12], False)


def test_a_copy_or_a_part_disputes_nothing():
    rising = (0, "3 dead"), (2, "12 dead")
    assert toll_of(*rising, (5, "3 dead"), relation="retweet") == ([3, 12], [12], False)
    assert toll_of(*rising, (5, "3 dead"), duplicate_of="s0") == ([3, 12], [12], False)
    assert toll_of(*rising, (5, "Two nurses died")) == ([3, 12], [12], False)
    assert toll_of(*rising, (5, "14 dead"), duplicate_of="s1") == ([3, 12, 14], [14], False)
