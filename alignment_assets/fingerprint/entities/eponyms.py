"""Storms and teams that bear the name of a place, and are not that place: Hurricane Florence, the Chicago Bulls."""

import re

from alignment_assets.fingerprint.entities.gazetteer import Entry, Mention
from alignment_assets.fingerprint.entities.spelling import key_of
from alignment_assets.fingerprint.lexicon import FUNCTION_WORDS, word_lists
from alignment_assets.fingerprint.model import Kind

_STORMS = {"飓风": "Hurricane", "台风": "Typhoon", "气旋": "Cyclone", "风暴": "Storm"}
_STORM = re.compile(rf"({'|'.join([*_STORMS, *_STORMS.values()])})[ “「\"]?$", re.I)
_WORD_BEFORE = re.compile(r"\b([A-Z][A-Za-z]*) $")
_BEFORE_A_NAME = FUNCTION_WORDS["en"] - {"a", "the"} | {"tropical", "subtropical", "winter", "severe", "cyclonic"}
# The words that end the names of clubs, and the usual mascots. Those that may be news, as Fire or Floods, are left out.
_TEAM_WORDS = """FC AFC United Rovers Wanderers Albion Athletic Athletics Bears Bengals Blackhawks Blazers Braves
    Brewers Broncos Browns Bruins Buccaneers Bucks Bulldogs Bulls Canadiens Canucks Cardinals Cavaliers Celtics
    Chargers Chiefs Clippers Colts Cougars Cowboys Coyotes Cubs Devils Dodgers Dolphins Dragons Ducks Eagles Falcons
    Flyers Giants Grizzlies Hawks Hornets Huskies Islanders Jaguars Jays Jets Kings Knicks Knights Lakers Leafs Lions
    Mariners Marlins Mavericks Mets Nets Nuggets Oilers Orioles Packers Padres Panthers Patriots Pelicans Penguins
    Phillies Pirates Pistons Raiders Rams Rangers Raptors Ravens Reds Rockets Royals Saints Seahawks Sharks Spartans
    Spurs Steelers Suns Tigers Timberwolves Titans Trojans Twins Vikings Warriors Wildcats Wizards Wolves"""
# In a headline the next word has a capital too, and "Chicago Twins Rescued" is about Chicago.
_TEAM = re.compile(
    rf" (?:(?:Red|White|Blue|Maple|Trail|Golden) )?(?:{'|'.join(_TEAM_WORDS.split())})\b(?! [A-Z])"
    "|(?:联|竞技|火箭|公牛|湖人|快船|勇士|热火|雄鹿|马刺|猛龙|老鹰|黄蜂|活塞|国王|太阳|魔术|掘金|巨人)?队(?![员伍长列])"
)


def with_eponyms(text: str, found: list[tuple[int, Mention]]) -> list[tuple[int, Mention]]:
    """The mentions, with a storm or a team in place of each town or region that only lends it its name."""
    storms: dict[str, Mention] = {}  # which the rest of the text may call by the bare name
    read = []
    for position, mention in found:
        place = mention.candidates[0] if mention.candidates else None
        if place and place.kind in ("city", "region") and (start := text.find(mention.surface, position)) >= 0:
            if name := _storm_name(text, start, place):
                mention = storms.setdefault(mention.form, _named(name, "name"))
            elif team := _TEAM.match(text, start + len(mention.surface)):
                mention = _named(mention.surface + team[0], "organisation")
            elif mention.form in storms and not mention.home and not text.endswith((" in ", "在"), 0, start):
                mention = storms[mention.form]
        read.append((position, mention))
    return read


def _storm_name(text: str, start: int, place: Entry) -> str | None:
    """Storms get people's names, so "Typhoon Manila" is about the town. So is "before the storm Paris was calm"."""
    if place.kind != "city" or place.name.lower() not in word_lists().given_names:
        return None
    storm = _STORM.search(text, max(start - 12, 0), start)
    if not storm or storm[1].islower() or _is_plain_word(storm):
        return None
    return f"{_STORMS.get(storm[1], storm[1].title())} {place.name}"


def _is_plain_word(storm: re.Match[str]) -> bool:
    """Whether "Storm" has its capital only from a headline, as in "Police Storm Sydney Cafe"."""
    before = _WORD_BEFORE.search(storm.string, max(storm.start() - 30, 0), storm.start())
    return storm[1].lower() == "storm" and before is not None and before[1].lower() not in _BEFORE_A_NAME


def _named(name: str, kind: Kind) -> Mention:
    return Mention(name, key_of(name), (Entry(key_of(name), name, kind),), kind)
