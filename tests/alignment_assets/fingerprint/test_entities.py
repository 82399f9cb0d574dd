import pytest

from alignment_assets.fingerprint.analysis import Text, analyse
from alignment_assets.fingerprint.model import Alias


def entities(text, aliases=(), source_type="news"):
    return analyse([Text(text, source_type=source_type)], tuple(aliases))[0].entities


def only(text, aliases=()):
    (entity,) = entities(text, aliases)
    return entity


def shown(text, source_type="news"):
    return [entity.name for entity in entities(text, source_type=source_type)]


@pytest.mark.parametrize(
    "spellings",
    [
        ["Ukraine", "乌克兰", "烏克蘭", "Ukrainian", "UKRAINE", "#Ukraine"],
        ["United States", "U.S.", "USA", "美国", "美國"],
        ["United Nations", "U.N.", "联合国", "聯合國"],
        ["Florida", "Fla.", "佛罗里达州"],
        ["Sichuan", "四川", "四川省"],
        ["Sydney", "悉尼", "雪梨"],
        ["São Paulo", "Sao Paulo"],
        ["Wenchuan County", "汶川", "汶川縣"],
        ["Donald Trump", "Trump", "特朗普", "川普"],
        ["Food and Drug Administration", "FDA"],
    ],
)
def test_all_spellings_have_one_key(spellings):
    assert len({only(f"there was much talk about {spelling} again").key for spelling in spellings}) == 1


def test_countries_and_regions_have_qids_and_towns_lie_in_them():
    town, state = entities("A tornado struck Paris, Texas, at dawn.")
    assert state.key == state.qid and state.kind == "region"
    assert town.key == f"paris@{state.qid}" and town.within == (state.key, only("talks with the U.S. failed").key)


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("Hurricane Florence hit Wilmington, officials said. Florence then weakened.", ["Wilmington"]),
        ("飓风佛罗伦斯登陆美国", ["United States"]),
        ("Pray for those hit by #HurricaneFlorence", []),
        ("Storm Florence caused floods in Florence last night", ["Florence"]),
        ("Tropical Storm Florence Nears Wilmington", ["Wilmington"]),
        ("Police Storm Sydney Cafe", ["Sydney"]),
        ("POLICE STORM SYDNEY CAFE", ["Sydney"]),
        ("After The Storm Sydney Cleans Up", ["Sydney"]),
        ("武汉队列研究显示", ["Wuhan"]),
        ("Hurricane Florida Damage Grows", ["Florida"]),
        ("The Boston Celtics beat the Minnesota Timberwolves in Miami last night", ["Miami"]),
        ("休斯顿火箭队在广州击败上海队", ["Guangzhou"]),
        ("上海消防队赶到现场", ["Shanghai"]),
        ("Chicago Twins Rescued From Fire", ["Chicago"]),
    ],
)
def test_a_storm_or_a_team_is_not_the_place_whose_name_it_bears(text, places):
    assert [entity.name for entity in entities(text) if entity.is_place] == places


def test_context_tells_namesakes_apart():
    french = only("A strike closed museums in Paris.")
    assert french.within == (only("A strike closed museums in France.").key,)
    assert entities("A tornado struck Paris, Texas.")[0].key != french.key
    assert entities("The Texas governor will visit Paris.")[1].key == french.key
    ohio, illinois = (entities(f"{state} police found a car in Springfield.") for state in ("Ohio", "Illinois"))
    assert ohio[1].within[0] == ohio[0].key and illinois[1].within[0] == illinois[0].key
    assert entities("SPRINGFIELD, Ill. (WXXX) — Lawmakers met.")[0].key == illinois[1].key


def test_an_ambiguous_name_has_no_qid_until_context_decides():
    assert only("Voters in Georgia went home.").qid is None
    assert entities("Voters in Georgia marched through Tbilisi.")[0].kind == "country"
    assert entities("Voters in Georgia marched through Atlanta.")[0].kind == "region"
    assert entities("Voters in Georgia marched in Athens.")[0].kind == "region"


def test_an_unlisted_town_takes_the_state_after_it():
    town, state = entities("A barn burned in Quillfeather, Kansas.")
    assert (town.kind, town.within[0]) == ("city", state.key)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Reading is good for you, teachers insist.", []),
        ("A stabbing in Reading left two hurt.", ["Reading"]),
        ("Michael Jordan scored twice. Jordan then left.", ["Michael Jordan"]),
        ("Floods in Jordan closed roads.", ["Jordan"]),
        ("Man Shot In Head Near Mobile Home In Tulsa", ["Tulsa"]),
        ("STORM HITS US ALL IN OHIO", ["Ohio"]),
        ("A crash closed Georgia Avenue for hours.", ["Georgia Avenue"]),
        ("The talk was by Jane Quill, MD, at noon.", ["Jane Quill"]),
        ("Talks between France, Germany and Spain failed.", ["France", "Germany", "Spain"]),
        ("It was Chicago Police Chief Ann Quill who spoke.", ["Chicago", "Ann Quill"]),
        ("ST. JOSEPH, Mich. (AP) - A barn fell.", ["Saint Joseph", "Michigan", "Associated Press"]),
        ("Aid reached the Quillon-hit coast.", ["Quillon"]),
        ("They didn't stay. Didn't they?", []),
        ("中美关系紧张，俄总统表示关注", ["China", "United States", "Russia"]),
        ("28日警方提倡传统美德", []),
        ("局长孙卫东表示欢迎", ["孙卫东"]),
        ("记者采访了乔治·史密斯", ["George Smith"]),
        ("美国德州发生山火", ["United States", "Texas"]),
        ("Roads shut. Rockfalls closed one. Seismologists expect more.", []),
        ("The fault spread. Voltbay said so.", ["Voltbay"]),
        ("船上的中国游客全部获救", ["China"]),
        ("台湾当局发表声明", ["Taiwan"]),
        ("啊啊啊，这应答器太漂亮了", []),
        ("他点了一个汉堡", []),
        ("德国汉堡发生火灾", ["Germany", "Hamburg"]),
        ("It was Columbus Mayor Andrew Quill who spoke.", ["Columbus", "Andrew Quill"]),
        ("The warning came from Lai Cheng-en at noon.", ["Lai Cheng-en"]),
        ("A crash in Prince George's County hurt two.", ["Prince George's County"]),
    ],
)
def test_names_are_told_from_words(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize("text", ["so sad #BostonMarathon", "#prayforboston", "thinking of boston tonight"])
def test_posts_name_places_in_tags_and_lower_case(text):
    assert shown(text, "twitter") == ["Boston"]


@pytest.mark.parametrize(
    ("text", "country"),
    [
        ("A note from Japan's Foreign Ministry reached China.", "Japan"),
        ("The Chinese Foreign Ministry wrote to Japan.", "China"),
        ("MOSCOW - The Foreign Ministry had no comment.", "Russia"),
        ("俄罗斯外交部回应美国制裁", "Russia"),
        ("外交部回应美国制裁", "China"),
        ("台灣外交部譴責中國", "Taiwan"),
        ("France and Spain await word from the Foreign Ministry.", None),
    ],
)
def test_a_ministry_has_its_country_in_its_key(text, country):
    (key,) = (entity.key for entity in entities(text) if entity.kind == "organisation")
    assert key == "foreign_ministry" + (f"@{only(f'He left {country}.').key}" if country else "")


def test_handles_and_foreign_words_are_no_places():
    assert shown("@TexasPete alerta para la costa", "twitter") == []


def test_a_surname_is_the_person_named_in_full():
    person = only("Quillfeather resigned. Friends of Mary J. Quillfeather wept, and Mary Quillfeather left.")
    assert (person.kind, person.mentions) == ("person", 3)


def test_learned_aliases_are_found_in_both_languages():
    names = tuple(Alias(alias, "Q900000001", "Harbour Watch", "organisation") for alias in ("港口觀察", "eHarbour"))
    for text in ("据港口观察消息", "a note from Harbour Watch came", "a note from eharbour came"):
        assert only(text, names).qid == "Q900000001"


def test_a_learned_qid_reaches_every_built_in_spelling_and_no_namesake():
    names = [Alias("Paris", "Q900000002", "Paris", "city"), Alias("Barack Obama", "Q900000003", "贝拉克", "name")]
    assert only("他抵达巴黎", names).qid == "Q900000002"
    assert only("他会见了欧巴马", names).qid == "Q900000003"
    assert entities("A tornado struck Paris, Texas.", names)[0].qid is None


def test_an_alias_of_a_country_keeps_its_entry():
    france = only("He left France early.")
    names = [Alias("Hexagonia", france.qid, "Hexagonia", "name")]
    assert only("He left Hexagonia early.", names) == france._replace(written=("hexagonia",))


def test_clashing_aliases_give_no_qid():
    names = [Alias("Quillco", f"Q90000000{n}", f"Quillco {n}", "organisation") for n in (4, 5)]
    assert only("Shares of Quillco fell.", names).qid is None
    assert only("He flew to Paris.", ([Alias("Paris", "Q900000006", "Paris Quill", "person")])).qid is None


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Floods hit Ivory Coast.", ("ivory", "coast")),
        ("The UK, or Britain", ("uk", "britain")),
        ("烏克蘭", ("乌克兰",)),
    ],
)
def test_a_place_keeps_the_words_that_name_it(text, written):
    assert [entity.written for entity in entities(text)] == [written]
