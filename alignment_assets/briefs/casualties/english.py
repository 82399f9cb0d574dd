"""Casualty figures in an English sentence, which is given in lower case."""

import re
from collections.abc import Iterator

from alignment_assets.briefs.casualties.statements import Statement, in_order, nobody
from alignment_assets.briefs.model import Bound, Harm
from alignment_assets.briefs.sentences import MONTH

_SMALL = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split(), 1)} | {w: 10 * n for n, w in enumerate(_TENS.split(), 2)}
_FACTORS = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 1_000_000}
_BOUNDS: dict[str, Bound] = {
    **dict.fromkeys(["at least", "atleast", "no fewer than"], "at least"),
    **dict.fromkeys(["more than", "over", "tops", "passes", "exceeds", "surpasses", "past", "above"], "more than"),
    **dict.fromkeys(["about", "around", "some", "nearly", "almost", "roughly", "an estimated", "nears"], "about"),
    **dict.fromkeys(["up to", "as many as"], "up to"),
}
_HARMS: dict[Harm, str] = {
    "casualties": "(?:killed|dead) or (?:injured|wounded)|casualties",
    "dead": "dead|deaths?|die[ds]?|kill(?:s|ed|ing)?|slain|drown(?:s|ed)?|perish(?:ed)?|fatalit(?:y|ies)|lives|toll",
    "injured": "injur(?:e[ds]?|ing|ies)|wound(?:s|ed|ing)?|hurt(?:s|ing)?",
    "missing": "missing|unaccounted",
}

_WORD = rf"(?:{'|'.join(_VALUES)})\b"
_FACTOR = rf"(?:{'|'.join(_FACTORS)})\b"
# Not a part of a price, a time, a range, a decimal or a name such as I-95.
_NUMBER = (
    rf"(?:\b(?P<bound>{'|'.join(_BOUNDS)}) )?(?<![\w$£€#@/'’–-])(?<!\d[.,:])(?<!\d [.,:] )(?<! - )"
    rf"(?P<number>(?:\d{{1,3}}(?:,\d{{3}}){{1,2}}|\d{{1,7}}|{_WORD}(?:[ -]{_WORD})?|a(?= {_FACTOR}))"
    rf"(?: {_FACTOR}(?:(?: and)? {_WORD}(?:[ -]{_WORD})?)?){{0,2}})(?P<plus>\+)?(?![\w%/–-]|[.,:]\d| [-,.] \d| - )"
)
_EVERYBODY = "people|persons?|ppl|others?|victims?|individuals?"
_GROUP = (
    r"(?:wo)?m[ae]n|child(?:ren)?|kids?|(?:boy|girl|teen|adult|youth|civilian|soldier|troop|guard|pupil|student|"
    r"resident|patient|migrant|immigrant|refugee|employee|national|citizen|pilot|nurse|inmate|pilgrim|cop|marine|"
    r"sailor|visitor|doctor|member|official|infant|militant|rebel|fan|guest|friend|relative|tourist|journalist|"
    r"cyclist|pedestrian|officer|worker|miner|passenger|firefighter|teenager|villager|protester|worshipp?er|climber|"
    r"driver|teacher|rescuer|prisoner|bystander|hiker|farmer|fighter|toddler|brother|sister|hostage|[a-z]{3,}ian|"
    r"american|briton)s?|[a-z]{3,}men|deput(?:y|ies)|crew|police|personnel|staff"
)
_LINKING = r"(?:of|in|on|at|to|for|and|or|as|by|after|with|from|the|a|an|that|who|when|were|was|are|is|years?|days?)\b"
_WHO = (
    rf"(?P<more> more| new| additional)?(?: other(?= \w))?"
    rf"(?: (?P<who>(?:(?!{_LINKING}|{'|'.join(_HARMS.values())})[a-z.-]+ ){{0,3}}?(?:{_EVERYBODY}|{_GROUP}))\b)?"
)
_AUXILIARY = "are|were|was|is|ha(?:ve|s|d)|been|now|reportedly|confirmed|reported|feared|believed|presumed|found|still"
_BADLY = "seriously|critically|severely|badly|gravely|slightly|lightly"
_BETWEEN = (
    rf"(?P<including>,? including [^,.;]{{3,60}},?)?(?P<verbs>(?: (?:{_AUXILIARY}|{_BADLY}|remains?|left|also|went|"
    r"pronounced|known|said|thought|to|be|being|suffered|sustained|lost their|(?:shot|stabbed|struck)(?: and| to)?))*)"
)
_STATE = (
    rf"{_HARMS['casualties']}|dead|deaths?|die[ds]?|killed|slain|drown(?:ed)?|perish(?:ed)?|fatalit(?:y|ies)|"
    r"(?<=their )lives|lives(?= lost| were lost)|injured|injuries|wounded|hurt|missing|unaccounted"
)
# Without a noun, the number must end its phrase: "killed 3 in Leeds", but not "killed 3 miles away".
_ENDS = (
    r"(?(who)|(?= ?(?:[^\w\s]|$)| (?:in|at|near|as|and|after|on|across|during|when|before|with|including|while|"
    r"so far|from|by|says?|said|injur\w+|wound\w+|today|yesterday|overnight|\w+day)\b))"
)
_RISES = "to|at|reach(?:e[sd])?|hits?|now|is|was|of|(?=tops|passes|exceeds|surpasses|nears|past|above)"
_PATTERNS = [
    re.compile(rf"{_NUMBER}{_WHO}{_BETWEEN} (?P<harm>{_STATE})\b(?! or missing| and missing|-| toll| penalt| row)"),
    re.compile(
        rf"\b(?P<verbs>(?:{_BADLY}) )?(?P<harm>kill(?:s|ed|ing)?|injur(?:e[ds]?|ing)|wound(?:s|ed|ing)?|hurt(?:s|ing)|"
        rf"(?:deaths|lives)(?= of))(?: of| another)? {_NUMBER}{_WHO}{_ENDS}"
    ),
    re.compile(rf"\bclaim(?:s|ed|ing)? {_NUMBER}{_WHO} (?P<harm>lives)"),
    re.compile(
        r"\b(?:death |number of (?:people |confirmed )?|(?=toll))"
        r"(?P<harm>toll|dead|deaths|killed|injured|wounded|missing)"
        rf"\b[^;:]{{0,70}}? (?:{_RISES}):? ?{_NUMBER}{_WHO}{_ENDS}"
    ),
    re.compile(rf"\b(?P<harm>death toll): {_NUMBER}{_WHO}{_ENDS}"),
]
_NOBODY = re.compile(
    rf"\b(?:no[ -]?one|nobody)(?: (?:{_AUXILIARY}))* (?P<a>killed|injured|hurt|died|missing)\b"
    r"(?: or (?P<b>killed|injured|hurt))?|"
    r"\bno (?:reports? of (?:any )?|reported )?(?:damage or )?(?P<c>injuries|deaths|fatalities|casualties)"
    r"(?: or (?P<d>injuries|deaths|fatalities))?"
)
_FOUND = r"(?:found|rescued|recovered|located|accounted for)\b"
_PEOPLE = rf"(?: (?:{_EVERYBODY}|{_GROUP})){{0,2}}"
_HOW_MANY = rf"(?: of)?(?: the| those)?(?: \d+| {_WORD}(?:[ -]{_WORD})?)?"
# Only these words may stand around "missing", since in "both are missing after their boat was found" nobody was.
_MISSING_FOUND = (
    rf"{_HOW_MANY}{_PEOPLE}(?: (?:who|were|had|been|went|previously|earlier|reported|listed|as)){{0,4}} missing"
    rf"{_PEOPLE}(?: (?:is|are|was|were|has|have|had|been|now|since|later|all|also|finally|safely)){{0,4}} {_FOUND}"
)
_ALL_FOUND = re.compile(
    r"(?<!not )(?<!until )(?<!almost )(?<!nearly )(?<!of )\b(?:the (?:other|remaining)|all(?: other| remaining)?|both)"
    rf"{_MISSING_FOUND}|\b(?:last|final)(?: remaining)?{_MISSING_FOUND}|"
    r"(?<!not )(?<!until )\b(?:everyone|everybody) (?:is|was|has)(?: now| been)* accounted for"
)
# What stands before a number that is a label, an age, a part of a whole, or the end of a range.
_NO_COUNT = re.compile(
    rf"\b(?:{MONTH}\.?|route|highway|hwy|interstate|flight|line|no\.?|number|aged?|magnitude|category|level|ward|"
    rf"station|platform|under|every|including|among them|\d+ (?:to|or)|between \d+ and|{_WORD} (?:to|or)|no|"
    r"(?:mother|father|mom|mum|dad) of) $"
)
_YEAR = re.compile(r"(?:\b(?:in|of|since|the|an?)|\d ?,) (?:1[89]|20)\d\d$")
_AGE = re.compile(r"\b(?:man|woman|boy|girl|teen|teenager|child|mother|father|driver|son|daughter|baby) ?, $")
_LISTED = re.compile(rf"\b(?:{_GROUP}|mother|father|wife|husband)(?: ?,| ?,? and)(?: (?:his|her|their))? $")
_LIST_GOES_ON = re.compile(
    rf"(?:,|,? and) (?:an?|\d+|{_WORD}) (?:[a-z-]+ ){{0,2}}?(?:{_GROUP})\b(?! (?:\w+ ){{0,3}}(?:{_STATE}))"
)
_PASSIVE = re.compile(rf"\b(?:{_AUXILIARY}|be|being)\b")
_ADDITION = re.compile(r"\b(?:bring|rais|tak|push)(?:ing|e?s) .{0,30}\b(?:toll|total)\b")
_OBJECT = re.compile(rf" (?:an?|the|his|her|their|at least|more than|(?:\d+|{_WORD})(?! (?:\w+ )?(?:{_STATE})))\b")
_OTHER_INCIDENT = re.compile(
    r"\b(?:last (?:year|month|summer|winter|spring|autumn|fall)|(?:years?|months|decades?) (?:ago|earlier|before)|"
    r"this year|(?:each|every|per) (?:year|day|month)|annually|on average|previous(?:ly)?|similar|unrelated|"
    r"separate(?:ly)?|(?:comes?|came) (?:\w+ ){0,4}after|(?:worst|deadliest) (?:\w+ ){0,5}since|anniversary|"
    r"in (?:the )?(?:past|last|recent) (?:\w+ )?(?:years?|months|decade))\b"
)
_SUPPOSED = re.compile(r"\b(?:could|would|might|may|will|if|expected to|likely to|threaten\w*|denie[ds])\b[^,;]*$")
_HOPED = re.compile(r"\b(?:could|would|might|may|will|if|whether|hop(?:e[sd]?|ing)|pray\w*)\b[^,;]*$")
_INFINITIVE = re.compile(r"\bto (?:\w+ and )?$")
ANIMALS = re.compile(r"\b(?:animals|whales|dolphins|birds|cattle|cows|sheep|pigs|horses|elephants|chickens|turtles)\b")
_REVISED = re.compile(r"\b(?:revis|lower|correct)(?:e?s|e?d|ing)\b|\bdown (?:to|from)\b")


def statements(sentence: str, *, of_animals: bool) -> Iterator[Statement]:
    """In a text `of_animals`, "five died" need not be about people."""
    for match in in_order([*_PATTERNS, _NOBODY, _ALL_FOUND], sentence, _is_figure):
        if match.re is _ALL_FOUND:
            yield from nobody("missing")
        elif match.re is _NOBODY:
            yield from (one for word in match.groups() if word for one in nobody(_harm(word)))
        elif match["who"] or not of_animals:
            yield _statement(match)


def _is_figure(match: re.Match[str], before: str) -> bool:
    """Whether it counts this incident's victims. Only a later clause may speak of another."""
    other = _OTHER_INCIDENT.search(match.string)
    if other and not re.search("[,;]", match.string[match.end() : other.start()]):
        return False
    if match.re is _ALL_FOUND:
        return not _HOPED.search(match.string, 0, match.end())
    return match.re is _NOBODY or _is_a_count(match, before)


def _is_a_count(match: re.Match[str], before: str) -> bool:
    sentence, number = match.string, match["number"]
    lead = sentence[max(0, match.start() - 30) : match.start()]
    if _SUPPOSED.search(lead + sentence[match.start() : match.start("number")]):
        return False
    if match["harm"] in ("kill", "injure", "wound") and _INFINITIVE.search(lead):
        return False
    is_more = match["more"] or "another " in lead[-8:] + match[0] or _ADDITION.search(sentence, match.end())
    if is_more and _harm(match["harm"]) == "dead":
        return False  # an addition to the toll
    if match.start("harm") < match.start("number"):
        return not _LIST_GOES_ON.match(sentence, match.end())
    if _NO_COUNT.search(lead) or (match["who"] and _LISTED.search(before[-40:])):
        return False
    if not match["who"] and number.isdigit() and (_AGE.search(lead) or _YEAR.search(lead + number)):
        return False
    # In "two men killed a guard", the two are not the dead.
    is_active = match["harm"] in ("killed", "injured", "wounded", "hurt") and not _PASSIVE.search(match["verbs"])
    return not (is_active and _OBJECT.match(sentence, match.end()))


def _statement(match: re.Match[str]) -> Statement:
    badly = bool(re.search(_BADLY, match.groupdict().get("verbs") or ""))
    bound = _BOUNDS.get(match["bound"], "at least" if match["plus"] or badly else "exactly")
    of_group = badly or bool(match["who"] and not re.fullmatch(_EVERYBODY, match["who"]))
    return Statement(
        _harm(match["harm"]), _value(match["number"]), bound, of_group, bool(_REVISED.search(match.string))
    )


def _harm(words: str) -> Harm:
    return next(harm for harm, pattern in _HARMS.items() if re.match(pattern, words))


def _value(number: str) -> int:
    total = part = 0
    for word in re.split("[ -]", number.replace(",", "")):
        if factor := _FACTORS.get(word):
            part = (part or 1) * factor
            total, part = (total + part, 0) if factor >= 1000 else (total, part)
        else:
            part += int(word) if word.isdigit() else _VALUES.get(word, 0)
    return total + part
