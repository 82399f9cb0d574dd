"""Whether a text reports something, comments on it, or is about nothing."""

import re

from alignment_assets.fingerprint.lexicon import word_set
from alignment_assets.fingerprint.model import Voice
from resources.settings import SOCIAL, SourceType

_PASSED_ON = re.compile(r"\b[RM]T:? ?@|^\W{0,3}@\w|//@|^转发微博|^回复 ?@|^R[eE][:：]")
_OPINION_LABEL = re.compile(
    r"(?i)(?:^|[|\[(–—-] ?)(?:opinion|editorial|op-ed|commentary|comment|analysis|column|letters?|review)"
    r"(?: ?[:|\])–—-]|$)"
    r"|(?:评论|社论|社评|时评|快评|锐评|短评|观点|观察|专栏|投书|随笔|问卦|闲聊|心得|讨论)"
    r"(?:员文章)? ?[:：|｜丨】\]》/／]"
)
_CHINESE_QUESTION = re.compile(
    r"[吗呢]|有没|有无|是不是|会不会|该不该|能不能|要不要|算不算|为什么|为何|为啥|怎[么样办]|[什甚]么|如何|请问|哪[个里些一种]|卦|[挂么嘛]$"
)
_CHINESE_OPINION = re.compile(
    r"笔者|我认为|我觉得|众所周知|不得不说|事实上|说白了|在我看来|显然|试问|要知道|其实|无疑|我们"
)
_CHINESE_SOURCING = re.compile(r"据.{0,12}(?:报道|报导|消息|通报)|记者|日[电讯]|当地时间|通报|宣布|表示")
_CHINESE_REACTION = re.compile(r"祈祷|祈福|加油|哈哈|默哀|愿.{0,6}平安|一路走好|觉得|希望|[我你妳]|[啊吧啦喔哦呀]")
_CHINESE_NEWS = re.compile(r"突发|快讯|最新|发生|死亡|受伤|遇难|地震|爆炸|起火|警方|宣布|现场|刚刚|[:：]")
_PERSONAL = word_set("i me my im you your we our us u yo mi eu meu ho ko ako")
_REACTIONS = word_set(
    """pray prayer prayers praying thoughts condolences rip omg omfg wtf lol lmao haha hahaha wow god bless sad
    heartbreaking horrible terrible awful hope hoping love hate thank thanks damn fuck fucking shit crazy scary think
    feel wish sorry proud amazing shame believe should fuerza dios oremos triste apoyo ánimo deus luto força lord"""
)
_NEWS = word_set(
    """breaking update updates killed kills dead dies died death deaths toll injured wounded missing arrested charged
    police officials confirmed confirms reports reported says announces announced warning alert magnitude evacuated
    evacuation evacuations closed rescue strikes hits crash explosion shooting photo photos video live
    muertos heridos magnitud alerta mortos feridos morti feriti magnitudo morts blessés"""
)
_WITNESS = re.compile(
    r"(?i)\b(?:i|we) (?:just |can |could )?(?:saw|see|heard|hear|felt|witnessed)\b|\bjust (?:saw|felt|heard)\b"
)
_TAGS = re.compile(r"[#@]\w+")
_LEAD = 400


def voice(text: str, words: list[str], source_type: SourceType, relation: str | None, *, named: bool) -> Voice:
    """`words` are the text's first words in lower case, and `named` says whether it names anything."""
    lead = text[:_LEAD].strip()
    title, _, body = lead.partition("\n")
    social = source_type in SOCIAL
    if relation or (_PASSED_ON.search(lead) if social else _PASSED_ON.match(lead)):
        return "commentary"
    if not words:
        return "chatter"
    if social:
        return _of_post(lead, words, named)
    if source_type in ("wiki", "document"):
        return "report"
    if _OPINION_LABEL.search(title):
        return "commentary"
    asks = title.rstrip().endswith(("?", "？")) or bool(_CHINESE_QUESTION.search(title))
    if len(body) < 20:
        if asks or (_CHINESE_REACTION.search(title) and not _CHINESE_NEWS.search(title) and not named):
            return "commentary"
        told = len(words) > 5 or (len(words) > 3 and title.isascii())
        return "report" if named or told or not _NEWS.isdisjoint(words) or _CHINESE_NEWS.search(title) else "chatter"
    if _CHINESE_SOURCING.search(body, 0, 100) or "said" in words:
        return "report"
    personal = sum(word in _PERSONAL for word in words) > 2 and not any(quote in lead for quote in '"“')
    return "commentary" if asks or personal or _CHINESE_OPINION.search(body, 0, 150) else "report"


def _of_post(text: str, words: list[str], named: bool) -> Voice:
    news = len(_NEWS.intersection(words)) + len(_CHINESE_NEWS.findall(text))
    reacts = not _REACTIONS.isdisjoint(words) or "pray" in text.lower() or bool(_CHINESE_REACTION.search(text))
    personal = reacts or not _PERSONAL.isdisjoint(words) or "?" in text or "？" in text or "!!" in text
    if news > reacts or (_WITNESS.search(text) and (named or news)):
        return "report"
    if not named and not news and "#" not in text:
        return "chatter"
    told = len(words) - len(_TAGS.findall(text))
    return "report" if named and not personal and told >= 5 else "commentary"
