"""Mentions of names in simplified Chinese, from the gazetteer and jieba's word classes."""

import re
from collections.abc import Iterator
from itertools import accumulate

from alignment_assets.fingerprint.entities.gazetteer import PROMINENT, WELL_KNOWN, Entry, Mention, Names
from alignment_assets.fingerprint.entities.spelling import fold, key_of
from alignment_assets.fingerprint.lexicon import word_lists, word_set
from alignment_assets.fingerprint.model import Kind
from alignment_assets.fingerprint.words import HAN, Tagged

# The characters with which foreign names are spelt by sound.
_TRANSLITERATION = (
    "阿埃艾爱安昂奥澳巴白拜班邦保鲍贝本比彼毕宾波伯博勃布查茨达戴丹道德登迪蒂丁东杜顿多厄恩尔法凡范菲费芬夫弗福佛盖甘冈戈哥格"
    "根贡古圭哈海罕汉豪赫黑亨洪胡华霍基吉加贾杰捷金卡凯坎康考柯科克肯库夸奎昆拉莱赖兰朗劳勒雷蕾黎里利莉丽连列林琳隆卢鲁路伦罗"
    "洛马玛迈麦曼芒梅门蒙米密敏明摩莫默姆穆纳娜奈南内尼妮涅宁纽努诺欧帕潘庞培佩彭皮珀普齐奇恰乔切琼丘热瑞若萨塞赛桑瑟森沙莎尚"
    "舍圣施什史舒斯丝松苏索塔泰坦汤唐特滕提廷图土托瓦万旺威韦维温文翁沃乌伍西希锡夏肖谢辛欣休逊雅亚扬耶叶伊因尤约泽扎詹兹祖佐"
    "治思汀黛芙娃娅契珊迦珍茱裘露璐狄敦翰惠津卓彻茜申浦岱斐葛蓬柏"
)
_FOREIGN = re.compile(rf"[{_TRANSLITERATION}]{{1,8}}+(?:[·•‧・-][{_TRANSLITERATION}]{{1,8}}+){{0,3}}")
_SURNAMES = frozenset(
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范金石"
    "廖贾夏韦傅方白邹孟熊秦邱江尹薛闫段雷侯龙史陶黎贺顾毛郝龚邵万钱严武戴莫孔汤柯赖洪萧游詹施庄简温翁朴欧颜倪章鲁葛伍俞聂柳"
)
_INSTITUTION = re.compile(
    "(大学|学院|中学|小学|医院|法院|检察院|研究院|研究所|集团|公司|银行|航空|委员会|理事会|协会|基金会|议会|俱乐部|"
    "电视台|电台|日报|时报|晚报|通讯社|新闻网|派出所|交易所|监狱)$|(?<=..)[部局厅署委党社]$"
)
# Everyday words that end as the name of an institution does.
_NOT_INSTITUTIONS = word_set(
    """全部 内部 外部 局部 总部 干部 东部 南部 西部 北部 中部 东北部 东南部 西北部 西南部 中西部 头部 面部
    腿部 胸部 腹部 背部 当局 结局 格局 布局 全局 大局 开局 政局 时局 战局 僵局 骗局 困局 危局 变局 残局 部署 签署
    大厅 餐厅 客厅 展厅 评委 执政党 在野党 反对党 政党 两党 大型 多家 中小学 大中小学"""
)
_SPEAKER = re.compile(r".[\u4e00-\u9fff]{1,2}?(?=[:：]|表示|认为|指出|告诉|介绍|强调|透露|说[，：]|称[，：])")
_COMMON_HEADS = ("公司", "中学", "小学", "医院", "大学", "学院", "银行", "集团", "法院")
_JOB_TITLES = tuple(
    word_set("长 主席 主任 书记 总理 总统 委员 议员 立委 发言人 教授 记者 律师 经理 教练 负责人 男子 女子")
)
_PLACE = re.compile("(?<=..)[省市县区镇乡村州岛山河湖港路街]$")
_BEFORE_A_PLACE = ("在", "位于", "国", "省", "城市", "抵达", "前往", "飞往")
_AFTER_A_PLACE = ("市", "港", "警方", "机场", "发生", "火车站", "消防")
_NOUNS = ("n", "j", "l", "b")
# 中美关系, 俄总统, 访华: a country in one character, known by what stands beside it.
_COUNTRY_INITIALS = "中美俄英法德日韩朝印澳台港菲乌叙"
_TOWARDS = "访对赴驻在来"
_OFFICES = (
    "总统|总理|首相|外长|防长|外交|国防|政府|官员|议员|国会|媒|军|方(?![法式面便案向])|警方|企|股|使馆|大使|发言人"
)
_ABBREVIATED = re.compile(
    rf"(?<![\d昨今明前当近每次同本])(?:(?P<pair>[{_COUNTRY_INITIALS}]{{2,4}})(?![国本文语斯兰])|"
    rf"(?P<one>(?![中法])[{_COUNTRY_INITIALS}]|中(?=[方企]))"
    rf"(?={_OFFICES})|[{_TOWARDS}](?P<object>[华美俄英韩台港澳日]))"
)
_NOT_COUNTRIES = word_set("美德 台中 中台 日中 朝日 法台 印台 法中")
_LETTERS = re.compile(r"[^\W_]*")
_MAY_OPEN_A_NAME = frozenset(_TRANSLITERATION + _COUNTRY_INITIALS + _TOWARDS) | _SURNAMES
_NAME_SEPARATOR = re.compile("[•‧・-]")


def mentions(text: str, tagged: Tagged, names: Names) -> list[tuple[int, Mention]]:
    """Each mention with its position. `tagged` is jieba's reading of the text."""
    found = list(_scan(text, tagged, names))
    people = {mention.form: mention for _, mention in found if mention.kind == "person" and not mention.candidates}
    # jieba may add the next character to a name of two. The true name is the one that the text repeats.
    for long in [name for name in people if len(name) == 3 and name[:2] in people]:
        short = long[:2]
        if text.count(long) * 2 < text.count(short):
            people[long] = people[short]
        else:
            people[short] = people[long]
    return [(start, people.get(mention.form, mention)) for start, mention in found]


def _scan(text: str, tagged: Tagged, names: Names) -> Iterator[tuple[int, Mention]]:
    starts = list(accumulate([len(word) for word, _ in tagged], initial=0))
    edges = set(starts)
    prefixes, ordinary = names.longest_by_prefix, word_lists().ordinary
    lower = text.lower() if len(text.lower()) == len(text) else text
    done = 0
    hopeful = [
        (position, start, word, tag)
        for position, (start, (word, tag)) in enumerate(zip(starts, tagged, strict=False))
        if word[0] in _MAY_OPEN_A_NAME
        or lower[start : start + 2] in prefixes
        or (tag[0] in "nj" and word not in ordinary)
    ]
    for position, start, word, tag in hopeful:
        if start < done or tag == "uj" or not word[0].isalnum():
            continue
        mention = _gazetteer_mention(lower, start, edges, names) if lower[start : start + 2] in prefixes else None
        if word[0] in _TRANSLITERATION and (foreign := _transliterated_name(text, start, edges, tag, names)):
            mention = foreign if not mention or len(foreign.surface) > len(mention.surface) else mention
        if (
            not mention
            and word[0] in _COUNTRY_INITIALS + _TOWARDS
            and (short := _abbreviated_countries(text, start, edges, word, names))
        ):
            yield from ((start, country) for country in short)
            done = start + len(short)
            continue
        if not mention and tag[0] in "nj" and word not in ordinary:
            mention = _unlisted(tagged, position)
        if word[0] in _SURNAMES and not (mention and mention.candidates) and word not in ordinary:
            mention = _speaker(text, start, word, tag) or mention
        if mention:
            yield start, mention
            done = start + len(mention.surface)
            # jieba has a few countries' ministries as single words.
            if done not in edges and lower[done : done + 2] in prefixes:
                rest = _gazetteer_mention(lower, done, edges, names)
                yield from [(done, rest)] if rest and rest.candidates[0].kind == "organisation" else ()
            if mention.kind != "person" and done in edges and (body := _institution(tagged, position, mention, names)):
                yield start, body
                done = start + len(body.surface)


def _gazetteer_mention(text: str, start: int, edges: set[int], names: Names) -> Mention | None:
    longest = text[start : start + names.longest_by_prefix[text[start : start + 2]]]
    letters = _LETTERS.findall(longest)[0]
    # Few names go on over a space or a mark, and folding is slow.
    if letters not in names.first_words and longest[len(letters) : len(letters) + 1] != ".":
        longest = letters
    for end in range(start + len(longest), start + 1, -1):
        surface = text[start:end]
        form = surface if surface.isalnum() else fold(surface)
        if form in names.forms and surface[-1].isalnum() and not form.isascii():
            candidates = names.get(form)
            # Two characters inside a longer word are mostly an accident, except in such words as 美国队.
            if end in edges or len(form) > 2 or candidates[0].weight >= PROMINENT * 20:
                # 汉堡 is Hamburg or a hamburger, so the words beside it have to show a place.
                everyday = (
                    form in word_lists().ordinary
                    and candidates[0].kind in ("city", "region")
                    and candidates[0].weight < WELL_KNOWN
                )
                if not everyday or text.endswith(_BEFORE_A_PLACE, 0, start) or text.startswith(_AFTER_A_PLACE, end):
                    return Mention(surface, form, candidates, located=True)
    return None


def _transliterated_name(text: str, start: int, edges: set[int], tag: str, names: Names) -> Mention | None:
    match = _FOREIGN.match(text, start)
    assert match
    if len(surface := match[0]) < 3:
        return None
    while surface and (start + len(surface) not in edges or not surface[-1].isalnum()):
        surface = surface[:-1]
    parts = _NAME_SEPARATOR.sub("·", surface).split("·")
    if len(surface) < 3 or surface in word_lists().ordinary:
        return None
    if len(parts) > 1:
        known = names.get(fold(surface)) or tuple(entry for entry in names.get(parts[-1]) if entry.kind == "person")
        spelt = [entry.name for part in parts for entry in names.get(part)[:1] if entry.kind == "name"]
        if not known and len(spelt) == len(parts):  # 乔治·史密斯 is George Smith
            name = " ".join(spelt)
            known = names.get(fold(name)) or (Entry(key_of(name), name, "person"),)
        return Mention(surface, fold(surface), known, "person")
    # 波兰法国 and 普京拜登 are lists of names, not one name.
    if any(surface[:cut] in names.forms and names.get(surface[:cut])[0].weight >= PROMINENT * 20 for cut in (2, 3, 4)):
        return None
    if all(character in _COUNTRY_INITIALS for character in surface[:2]) or (
        len(surface) == 3 and not tag.startswith("n")
    ):
        return None
    return Mention(surface, surface, names.get(surface), "person" if tag.startswith("nr") else "name")


def _abbreviated_countries(text: str, start: int, edges: set[int], word: str, names: Names) -> list[Mention]:
    match = _ABBREVIATED.match(text, start)
    if not match or match[0] in _NOT_COUNTRIES or (match["pair"] and len(set(match[0])) < len(match[0])):
        return []
    if match["object"] and match.end() not in edges:
        return []
    if match["pair"] and len(word) == 1 and not edges.issuperset(range(start, match.end() + 1)):
        return []
    return [Mention(short, short, names.get(short)) for short in match["pair"] or match["one"] or match["object"]]


def _unlisted(tagged: Tagged, position: int) -> Mention | None:
    word, tag = tagged[position]
    kind: Kind
    if not HAN.fullmatch(word):
        return None
    if tag.startswith("nr") and word[0] in _SURNAMES and len(word) <= 3 and not word.endswith(("先生", "女士", "小姐")):
        following, its_tag = tagged[position + 1] if position + 1 < len(tagged) else ("", "")
        # jieba often cuts a name that it has not met after the second character.
        if (
            len(word) + len(following) == 3
            and its_tag in ("nr", "ng", "ag", "nrfg", "ns", "g", "x", "zg")
            and HAN.match(following)
        ):
            word += following
        kind = "person"
    elif tag in ("nt", "n", "j", "nz") and len(word) > 2 and _INSTITUTION.search(word) and not _is_generic(word):
        kind = "organisation"
    elif tag == "ns" and _PLACE.search(word):
        kind = "place"
    elif tag in ("nr", "nrt", "nrfg") and len(word) > 2 and (tag == "nrfg" or is_spelt_by_sound(word)):
        kind = "name"
    else:
        return None
    if len(word) < 2 or _INSTITUTION.fullmatch(word) or word in ("有限公司", "总公司", "分公司"):
        return None
    return Mention(word, word, (), kind)


def is_spelt_by_sound(word: str) -> bool:
    """jieba takes many words that it does not know for names. A foreign one has these characters, or nearly."""
    return 3 * sum(character in _TRANSLITERATION for character in word) >= 2 * len(word)


def _is_generic(word: str) -> bool:
    """Whether it is a kind of institution, not one of them: 保险公司 is any insurer."""
    return word[-2:] in _NOT_INSTITUTIONS or (word[:-2] in word_lists().ordinary and word.endswith(_COMMON_HEADS))


def _speaker(text: str, start: int, word: str, tag: str) -> Mention | None:
    """A name that jieba has not met, known by the office before it or the words after it."""
    match = _SPEAKER.match(text, start)
    if not match or len(word) > len(match[0]) or (len(word) > 1 and not tag.startswith(("nr", "x"))):
        return None
    starts_sentence = not text[start - 1 : start].isalpha() or text.endswith(_JOB_TITLES, 0, start)
    return Mention(match[0], match[0], (), "person") if starts_sentence else None


def _institution(tagged: Tagged, position: int, opening: Mention, names: Names) -> Mention | None:
    """The organisation whose name opens with a mention, such as 首尔中央地方法院."""
    name = ""
    for word, tag in tagged[position : position + 5]:
        if len(name) >= len(opening.surface) and (not tag.startswith((*_NOUNS, "vn")) or word in names.forms):
            return None
        name += word
        if word in _NOT_INSTITUTIONS:
            return None
        if len(name) > len(opening.surface) + 1 and _INSTITUTION.search(name):
            return Mention(name, fold(name), (), "organisation")
    return None
