"""Replace the radicals that stand for Chinese characters in text from a PDF: ⽕灾 looks like 火灾, but matches nothing.

A font draws both with one glyph, and many programs that write PDFs map that glyph back to the radical.
"""

import re
import unicodedata

_RADICAL = re.compile("[\u2e80-\u2fd5]")
_TRADITIONAL = re.compile("[們這為於個說國會來時對與發區萬]")
# Unicode's normal forms cover the Kangxi radicals, but not these, most of which are simplified.
_SUPPLEMENT = (
    "⺎兀 ⺓幺 ⺟母 ⺠民 ⻁虎 ⻄西 ⻅见 ⻆角 ⻉贝 ⻋车 ⻑長 ⻓长 ⻔门 "
    "⻗雨 ⻘青 ⻙韦 ⻚页 ⻛风 ⻜飞 ⻝食 ⻢马 ⻣骨 ⻤鬼 ⻥鱼 ⻦鸟 "
    "⻧卤 ⻨麦 ⻩黄 ⻪黾 ⻫斉 ⻬齐 ⻭歯 ⻮齿 ⻯竜 ⻰龙 ⻱龜 ⻲亀 ⻳龟"
)
_CHARACTERS = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0x2F00, 0x2FD6)}
_CHARACTERS |= {ord(pair[0]): pair[1] for pair in [*_SUPPLEMENT.split(), "⾭青"]}  # its normal form, 靑, is not in use
_SIMPLIFIED = _CHARACTERS | {ord("⼾"): "户"}  # one radical stands for both 戶 and 户


def without_radicals(text: str) -> str:
    if text.isascii() or not _RADICAL.search(text):
        return text
    return text.translate(_CHARACTERS if _TRADITIONAL.search(text) else _SIMPLIFIED)
