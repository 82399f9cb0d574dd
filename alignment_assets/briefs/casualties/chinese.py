"""Casualty figures in a Chinese sentence, which is given in simplified characters."""

import re
import unicodedata
from collections.abc import Iterator

from alignment_assets.briefs.casualties.statements import Statement, in_order, nobody
from alignment_assets.briefs.model import Bound, Harm

_HARMS: dict[Harm, str] = {
    "casualties": "死伤|伤亡",
    "dead": "死亡|遇难|身亡|丧生|罹难|丧命|牺牲|遇害|殉职|[烧炸淹溺砍撞压打杀]死|死者|死|亡",
    "injured": "受伤|[轻重]伤|轻重伤|[烧炸砍撞]伤|伤者|伤",
    "missing": "失踪|失联|下落不明|失去联系",
}
_BOUNDS: dict[str, Bound] = {
    **dict.fromkeys(["至少", "最少", "起码"], "at least"),
    **dict.fromkeys(["超过", "突破", "逾", "超", "破"], "more than"),
    **dict.fromkeys(["大约", "将近", "接近", "约", "近"], "about"),
    **dict.fromkeys(["最多"], "up to"),
}
_DIGITS = "零一二两三四五六七八九十百千万"
_NUMBER = (
    rf"(?:(?P<bound>{'|'.join(_BOUNDS)})(?:已经?|有|造成|导致|致){{0,2}} ?)?"
    rf"(?<![\d.{_DIGITS}数几第上每~-])(?<!\d[,至到])"
    rf"(?P<number>\d{{1,3}}(?:,\d{{3}}){{1,2}}|\d{{1,7}}(?:(?:\.\d{{1,2}})?[千万])?|[{_DIGITS}]{{1,9}})"
    r" ?(?P<over>[多余])?"
)
_STATE = "|".join(word for word in "|".join(_HARMS.values()).split("|") if len(word) > 1 and "者" not in word)
_MANNER = (
    "已经?|不幸|当场|确认|证实|被|仍然?|依然|尚|均|全部|不同程度|"
    "[经因]?(?:抢救|医治)无效后?|送医后?|不治|中[枪弹毒]|处于|受"
)
_PATTERNS = [
    re.compile(
        rf"{_NUMBER}(?:个?人|例|[名位](?P<who>(?:(?![的致和与及说称见寻找])[\u3400-\u9fff]){{0,7}}?))"
        rf"(?:在[^，。,\d]{{1,10}}中)?"
        rf"(?:{_MANNER}){{0,3}}(?P<harm>{_STATE})(?!或?失踪|者|人员的?家属)"
    ),
    re.compile(
        rf"(?P<harm>{_STATE}|死者|伤者)(?:者|人员|病例)?(?:总?人数|总数)?"
        rf"(?:目前|已经?|累计|共|[上攀]?升|增加?|下?[调降修]|修?正|高?达|[至到为有]){{0,4}}"
        rf" ?{_NUMBER}(?:人|例|名(?![\u3400-\u9fff])|(?=[，。, ]|$))"
    ),
    re.compile(rf"{_NUMBER}人?(?P<harm>死伤|死|亡|[轻重]?伤|失踪|失联)(?![刑者员缓角心害口病党])"),
]
_NOBODY = re.compile(
    rf"(?<![有暂])(?:无|没有|未)(?:造成|发生|发现|出现|传出|有)?(?:任何)?(?:人员?(?P<a>{_STATE})|(?P<b>伤亡))|(?<=暂)无人员?(?P<c>伤亡)"
)
_FOUND = "(?:找到|寻获|获救|返家|救出)"
_PLAIN = "[^，。；,;未尚仍没不无待望能否]"
_PEOPLE = "者|人员|民众|群众|[矿员]工|工人|[船队]员|[渔村居]民|[游乘旅]客|学生|儿童|老人|驴友|[男女][子童孩]"
# Only these words may stand before the verb, since in 失踪者的衣物被找到 and 失踪者中2人获救 some are still missing.
_WERE = (
    r"(?:的?[遗尸]体|[于在]|(?:\d+月)?\d+[日时]|[今昨][天日晨晚]|[上下]午|凌晨|目前|现|证实|确认|"
    "已经?|均|都|也|全[部数]|自行|平安|安全|成功|先后|被){0,6}"
)
_ALL_FOUND = re.compile(
    rf"(?:另(?![一1外])|其余|最后|所有|全部){_PLAIN}{{0,5}}失[踪联]的?(?:{_PEOPLE}){_WERE}{_FOUND}|"
    rf"(?:[\d{_DIGITS}]+[名位])?失[踪联]的?(?:[\d{_DIGITS}]+[名位人])?(?:{_PEOPLE})?"
    rf"{_WERE}(?:全部|全数|均){_WERE}{_FOUND}"
)
_FOUND_NEXT = re.compile(_WERE + _FOUND)
_HOPED = re.compile("(?:希望|祈|愿|盼|直到|力争|确保)[^，。；]*$")
_NEXT_FIGURE = re.compile(rf"[\d{_DIGITS}]+人?(?:[死亡伤]|[轻重]伤|失[踪联])")
_OTHER_INCIDENT = re.compile(
    "去年|前年|年前|上个?月|每[年天月]|平均|曾经?(?:发生|造成|导致)|类似|另一起|此前[^，]{0,12}(?:发生|造成)|今年以来|周年|历史上"
)
_NO_COUNT = re.compile(
    "(?:新增|新添|再添|再增|又有|再有|包括|可能|或将|恐将|预计|如果|若|网传|谣言|谣传)[^，；,]{0,6}$"
)
_LISTED = re.compile("[名位][^，。]{1,6}[和与及、]其?$")  # 一位母亲和三名孩子 are four
_REVISED = re.compile("下调|下修|修正|更正|订正")


def statements(sentence: str) -> Iterator[Statement]:
    for match in in_order([*_PATTERNS, _NOBODY, _ALL_FOUND], sentence, _is_figure):
        if match.re is _ALL_FOUND:
            yield from nobody("missing")
        elif match.re is _NOBODY:
            yield from nobody(_harm(match["a"] or match["b"] or match["c"]))
        else:
            yield _statement(match)


def _is_figure(match: re.Match[str], since_last: str) -> bool:
    before, after = match.string[: match.start()], match.string[match.end() :]
    if _OTHER_INCIDENT.search(before + match[0]) or _NO_COUNT.search(before[-12:]) or after.startswith("以上"):
        return False
    if match.re is _ALL_FOUND:
        return not _HOPED.search(before)
    if _FOUND_NEXT.match(after) and match.re is _PATTERNS[1]:  # 失踪人员已有3人获救 counts the rescued
        return False
    if match.groupdict().get("who") and _LISTED.search(since_last[-12:]):
        return False
    if match.re is _NOBODY or len(match["harm"]) > 1 or match[0][-2] == "人" or match["number"][0].isdigit():
        return True
    # 三死五伤 is a toll, but 九死一生 and 难逃一死 are sayings.
    return before.endswith(("致", "酿", "造成", "死", "亡", "伤")) or bool(_NEXT_FIGURE.match(after))


def _statement(match: re.Match[str]) -> Statement:
    by_degree = match["harm"] in ("轻伤", "重伤")
    bound = _BOUNDS.get(match["bound"], "more than" if match["over"] else "at least" if by_degree else "exactly")
    of_group = (
        by_degree
        or match.groupdict().get("who") not in (None, "", "人员")
        or "其中" in match.string[: match.start()][-5:]
    )
    return Statement(
        _harm(match["harm"]), _value(match["number"]), bound, of_group, bool(_REVISED.search(match.string))
    )


def _harm(words: str) -> Harm:
    return next(harm for harm, pattern in _HARMS.items() if re.fullmatch(pattern, words))


def _value(number: str) -> int:
    total = part = 0.0
    for numeral in re.findall(r"[\d.]+|.", number.replace(",", "").replace("两", "二")):
        value = float(numeral) if numeral[0].isdigit() else unicodedata.numeric(numeral)
        if numeral == "万":
            total, part = ((total + part) or 1) * value, 0
        elif numeral in "十百千":
            total, part = total + (part or 1) * value, 0
        else:
            part = value
    return round(total + part)
