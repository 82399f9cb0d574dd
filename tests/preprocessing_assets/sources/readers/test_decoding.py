import gzip
import time

import pytest

from preprocessing_assets.sources.readers.decoding import read_text

SIMPLIFIED = "临江市凌晨发生四点八级地震，多地有震感"
TRADITIONAL = "臨江市凌晨發生四點八級地震，多地有震感"
WESTERN = "Café fire put out — “nobody hurt”, says Señora Peña"
ACCENTED = (
    "Le président a déclaré l'état d'urgence à Montréal",
    "Die Brücke über den Fluss ist für Fußgänger gesperrt",
    "El huracán dejó daños en la región",
)
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]


def line(text):
    return f'{{"text": "{text}"}}\n'


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *((encoding, text) for encoding in UNICODE for text in (SIMPLIFIED, "Plain")),
        *(("gb18030", text) for text in (SIMPLIFIED, TRADITIONAL, "水库开闸", "地震", "𠮷野市场重新开放")),
        *(
            ("gb18030", text)
            for text in ("加油💪💪💪❤️❤️", "★★★☆☆ 还行吧", "Ferry is late again 😂😂", "涨5元 跌3元 约8万")
        ),
        *(("big5", text) for text in (TRADITIONAL, "水庫開閘", "共3人 第2天")),
        *(("cp1252", text) for text in (WESTERN, "Café", "It’s £5")),
        *(("mac_roman", text) for text in (WESTERN, "We don’t know why it’s late")),
        *((encoding, text) for encoding in ("mac_roman", "cp850", "cp1252") for text in ACCENTED),
        ("cp1250", "Požar u šumi je ugašen, kaže služba"),
        ("cp932", "東京で地震がありました。けが人はいません"),
        ("cp1251", "В городе произошло землетрясение"),
        ("koi8-r", "В городе произошло землетрясение"),
        ("cp949", "서울에서 지진이 발생했습니다"),
        *((encoding, "港のクレーンが倒れ、埠頭が閉鎖された") for encoding in ("euc-jp", "iso2022-jp")),
        ("cp1250", "Dźwig przewrócił się w porcie, nabrzeże zamknięto"),
        ("cp1253", "Σεισμός σημειώθηκε στην πόλη"),
        ("cp1254", "Şehirde deprem oldu, yaralı yok"),
        ("cp1256", "وقع زلزال في المدينة صباح اليوم"),
        ("cp1251", "МЧС РФ: мы не там, а он тут, и в ЦАО нет жертв"),
        ("cp1250", "Včeraj zvečer je več hiš zajel požar, gasilci so rešili tri človeka in še vedno iščejo četrtega"),
        ("cp1252", "Jökull gaus á Íslandi, það er búið að loka veginum"),
        ("cp932", "コロナ感染者が３００人に、雨が降る"),
        ("cp874", "เกิดแผ่นดินไหวในเมืองเช้านี้"),
    ],
)
def test_encodings(read, encoding, text, pack):
    assert [item.tweet_topic for item in read({"news/a.bcp": pack(line(text).encode(encoding))})] == [text]


@pytest.mark.parametrize(
    "text",
    [
        "The storm—the worst in years—closed the port",
        "The London–Paris train is late",
        "Acme™ recalls kettles",
        "We waited…and waited for the ferry",
        "The ferry\xa0is late",
        "Home › News › World",
        "Shops—bars—banks—schools—hotels—and one café",
    ],
)
def test_windows_punctuation_is_not_taken_for_accented_letters(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(f"id,text\n1,{text}".encode("cp1252"))
    assert read_text(tmp_path / "a.csv", 100) == f"id,text\n1,{text}"


@pytest.mark.parametrize(("file", "separator"), [("twitter/a.csv", ","), ("twitter/a.txt", "\t")])
@pytest.mark.parametrize(
    ("encoding", "name"),
    [("gbk", "北京"), ("gbk", "好"), ("gbk", "發現"), ("big5", "好"), ("big5", "台北"), ("cp1252", "±x")],
)
def test_too_few_characters_to_tell_the_encoding_are_a_reject(read, file, separator, encoding, name):
    table = f"id,text,author\n1,The ferry is late again this morning says the harbour office,{name}\n"
    (reject,) = read({file: table.replace(",", separator).encode(encoding)})
    assert name in reject.reason and reject.reason.endswith("Save the file as UTF-8")


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *(("cp1252", word) for word in ("Conceição", "INFORMAÇÃO", "Grüße", "Ángel", "José’s", "“Éire”", "café…")),
        *(("cp1252", word) for word in ("25°C", "it´s", "¡Hola", "“…and", "a\xa0–\xa0b")),
        *(
            ("gbk", word)
            for word in ("蘇魯", "三点", "很難產", "煮飯", "镰播骏惊镰播骏惊王明", "港口因大雾关闭\0", "2024年3月5日")
        ),
        *(("big5", word) for word in ("辜仲諒", "渡輪停航", "之後未能及時反應")),
        *(("mac_roman", word) for word in ("“Today”", "she’s", "Canada–United", "¿Cómo")),
        ("cp1251", "Москва"),
        ("cp1254", "Işık"),
        ("cp932", "フェリー欠航"),
    ],
)
def test_a_lone_word_is_read_if_only_one_reading_makes_sense(tmp_path, encoding, word):
    table = f"id,text,author\n1,The ferry is late again this morning near {word} says the harbour office,desk\n"
    (tmp_path / "a.csv").write_bytes(table.encode(encoding))
    assert read_text(tmp_path / "a.csv") == table


def test_a_word_that_makes_sense_in_two_code_pages_is_a_reject(read):
    table = "id,text,author\n1,The ferry is late again this morning near Příbram says the harbour office,desk\n"
    (reject,) = read({"twitter/a.csv": table.encode("cp1250")})
    assert "'Pøíbram' or 'Příbram'" in reject.reason


def test_western_names_amid_english_are_not_taken_for_czech(read):
    names = ["Hélène", "Nuñez", "Niño", "Genève", "Tromsø"]
    rows = "".join(f'{n},"The ferry is late again this morning",{name}\n' for n, name in enumerate(names))
    (reject,) = read({"twitter/a.csv": f"id,text,author\n{rows}".encode("cp1252")})
    assert "'Hélène' or 'Hélčne'" in reject.reason


def test_a_long_line_is_judged_quickly(tmp_path):
    text = "1\t" * 5000 + SIMPLIFIED * 3000
    (tmp_path / "a.txt").write_bytes(text.encode("gbk"))
    start = time.thread_time()
    assert read_text(tmp_path / "a.txt") == text
    assert time.thread_time() - start < 3


@pytest.mark.parametrize("encoding", ["gbk", "big5"])
def test_chinese_names_among_much_english_tell_the_encoding_together(read, encoding):
    names = ["王明", "李安", "林平", "周文", "高山", "方正"]
    rows = "".join(f"The ferry is late again this morning says the harbour office,{name}\n" for name in names)
    assert [source.author for source in read({"twitter/a.csv": f"text,author\n{rows}".encode(encoding)})] == names


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16-le", "utf-32"])
def test_chinese_after_a_long_stretch_of_ascii(read, encoding):
    items = read({"news/a.bcp": (line("x" * 1000) * 1100 + line(SIMPLIFIED)).encode(encoding)})
    assert items[-1].tweet_topic == SIMPLIFIED


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_a_line_cut_inside_a_character_garbles_no_other(read, encoding):
    whole = line(SIMPLIFIED).encode(encoding)
    first, reject, last = read({"news/a.bcp": whole + whole[:17] + b"\n" + whole})
    assert (first.tweet_topic, reject.line, last.tweet_topic) == (SIMPLIFIED, 2, SIMPLIFIED)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "big5"])
def test_a_stray_byte_in_an_array_on_one_line_garbles_no_other_record(read, encoding):
    whole = b'{"text": "%s", "lang": "zh"}' % TRADITIONAL.encode(encoding)
    first, _, last = read({"news/a.json": b'[%s, {"text": "Ferry \xff late", "lang": "en"}, %s]' % (whole, whole)})
    assert first.tweet_topic == last.tweet_topic == TRADITIONAL


def test_bad_bytes_are_reported_on_their_record(read):
    content = line(WESTERN).encode() * 2 + b'{"text": "Ferry \xff late"}\n' + line(SIMPLIFIED).encode("gbk")
    good, _, damaged, foreign = read({"news/a.bcp": content})
    assert (good.tweet_topic, good.warnings) == (WESTERN, [])
    assert damaged.tweet_topic == "Ferry \ufffd late"
    assert "encoding" in damaged.warnings[0]
    assert "encoding" in foreign.reason


@pytest.mark.parametrize("encoding", ["gb18030", "utf-8", "utf-16", "utf-16-le"])
def test_read_text(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes(f"{SIMPLIFIED}\r\n{SIMPLIFIED}".encode(encoding))
    assert read_text(tmp_path / "a.txt") == f"{SIMPLIFIED}\n{SIMPLIFIED}"


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_bad_byte_in_the_first_record_garbles_no_other(read, encoding):
    sound = line(SIMPLIFIED).encode(encoding)
    _, *others = read({"news/a.bcp": sound.replace(SIMPLIFIED[1].encode(encoding), b"\xff", 1) + sound * 3})
    assert [source.tweet_topic for source in others] == [SIMPLIFIED] * 3
