"""Lists of words that are not names, or that show what kind of name stands beside them."""

import re
from compression import zstd
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

_AMERICAN = {"isation": "ization", "ise": "ize", "our": "or", "tre": "ter", "fence": "fense"}
_BRITISH = re.compile(rf"(?<=..)(?:{'|'.join(_AMERICAN)})(?=[sd]?$)")
DATA = Path(__file__).with_name("data")


class WordLists(NamedTuple):
    ordinary: frozenset[str]  # English words written in lower case, and everyday Chinese words
    given_names: frozenset[str]
    surnames: frozenset[str]


def unpacked(name: str) -> bytes:
    return zstd.decompress((DATA / name).read_bytes())


@cache
def word_lists() -> WordLists:
    return WordLists(*map(word_set, unpacked("words.txt.zst").decode().split("\n")))


@cache
def _rare_words() -> frozenset[str]:
    return word_set(unpacked("rare_words.txt.zst").decode())


@lru_cache(1 << 16)
def is_dictionary_word(word: str) -> bool:
    """Whether a dictionary has it in lower case, however rare it is. A plural of two words in one counts: rockfalls."""
    ordinary = word_lists().ordinary
    if any(
        form in ordinary or form in _rare_words() for form in (word, _BRITISH.sub(lambda end: _AMERICAN[end[0]], word))
    ):
        return True
    cuts = range(4, len(word) - 4) if word.endswith("s") else ()
    return any(word[:cut] in ordinary and word[cut:] in ordinary for cut in cuts)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FUNCTION_WORDS = {
    "en": word_set(
        """a an the and or but if so as at by for from in into of off on out over to up with without about after before
        during near than then that this these those there here is are was were be been being am has have had do does did
        will would can could should might must not no i you he she it we they me him her us them my your his its our
        their who whom whose what which when where why how all any some each more most also just now very only while
        because until since against between through under again still another via im ive its dont cant wont isnt
        didnt doesnt wasnt arent werent hasnt havent wouldnt couldnt shouldnt theyre theyve theyll weve youre
        youve youll said says"""
    ),
    "es": word_set("el la los las de del en y que por para con una un es se al su lo más muy hay tras todo está mi"),
    "pt": word_set("o os de do da dos das em no na e que por para com uma um é não ao foi mais muito pra meu está"),
    "it": word_set("il la le di del della in e che per con una un è non al nel alle gli sono più ho ancora anche"),
    "fr": word_set("le la les de des du en et que pour avec une un est pas au dans sur qui ce il à je nous"),
    "de": word_set("der die das und in von zu mit ist nicht ein eine den dem für auf im bei nach auch sich ich"),
    "nl": word_set("de het een en van in op met is niet voor dat bij naar ook zijn ik"),
    "tl": word_set("ang ng sa mga na ay ko po ako lang naman kayo kami yung dito may pa hindi si mo"),
    "id": word_set("di dan yang ke dari ini itu untuk dengan tidak ada akan pada"),
}
STOP_WORDS = frozenset().union(*FUNCTION_WORDS.values()) | word_set("rt amp one two new like get got say told other")
CALENDAR = word_set(
    """monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat sun
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec today yesterday tonight
    am pm et est edt ct cst cdt mst mdt pt pst pdt gmt utc bst"""
)
# Capitalised words that are not names.
NOISE = word_set(
    """rt mt breaking update updated updates watch video photo photos live posted published copyright read click share
    omg omfg lol lmao wtf rip pls plz fyi ok tv dj suv id dna icu ems covid god jr sr ex
    dui dwi gps vip llc ptsd isp suvs mps atv atm cpr er gdp ipo cfo pc ai hiv aids pdf url app wifi usd gbp eur rmb
    javascript internet sw se nw ne mv oh hey wow"""
)
TITLES = word_set(
    """mr mrs ms miss dr prof professor sir dame lord lady king queen prince princess pope president premier minister
    chancellor secretary senator sen rep representative congressman congresswoman gov governor mayor judge attorney
    sheriff chief officer deputy detective det sgt sergeant lt lieutenant capt captain col colonel gen general maj cpl
    trooper superintendent commissioner coroner prosecutor chairman chairwoman director ceo spokesman spokeswoman
    spokesperson speaker leader ambassador coach rev pastor bishop sheikh ayatollah councilman councilwoman
    senators reps inspector insp constable const undersheriff commander cmdr supt admiral adm marshal executive founder
    agent actor actress singer rapper"""
)
# A head is the last word of a name, which shows its kind: Baker Street, Acme Corp.
PLACE_HEADS = word_set(
    """street st ave blvd rd drive lane parkway highway freeway expressway terrace circle way trail plaza
    place county parish township province district region city village island islands river lake bay beach valley canyon
    creek mountain mountains hill hills heights park square bridge airport station mall apartments sea coast"""
)
ORGANISATION_HEADS = word_set(
    """department dept office ministry agency bureau administration authority commission committee council court
    parliament assembly party union association federation league foundation institute university college school academy
    hospital center centre church mosque temple company co corp corporation inc ltd group bank airlines airways motors
    news times post tribune herald journal gazette press service services army navy force forces guard patrol club
    government hotel museum organization organisation"""
)
# Sichuan Province is the place that it is named after. The Colorado River is not.
OWN_HEADS = word_set("province district region city coast")
# A name that ends in one of these also places the text in its town. A company's or a hospital's may not.
CIVIC_HEADS = OWN_HEADS | word_set("department dept office council court government school university college airport")
HEADS = PLACE_HEADS | ORGANISATION_HEADS
BEFORE_A_PLACE = word_set(
    """in near outside across around north south east west downtown northern southern eastern western
    northeast northwest southeast southwest ne nw se sw"""
)
AFTER_A_PLACE = word_set("police man woman teen boy girl resident residents area home mayor firefighters officials")
