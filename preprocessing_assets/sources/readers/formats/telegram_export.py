"""Read Telegram Desktop's result.json, of one chat or of a whole account, a message at a time."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from preprocessing_assets.sources.fields.names import Record
from preprocessing_assets.sources.platforms.normalise import Origin
from preprocessing_assets.sources.readers.decoding import first_bytes, open_text
from preprocessing_assets.sources.readers.formats.entries import Entries, Entry
from preprocessing_assets.sources.readers.json_stream import NOT_AN_OBJECT, Value
from resources.errors import UserError

_START = re.compile(
    rb"""\s*+\{\s*+(?:"about"\s*+:.*"(?:chats|personal_information|contacts|frequent_contacts)"\s*+:\s*+\{"""
    rb"""|"(?:left_)?chats"\s*+:\s*+\{|(?:"(?:name|type|id)"\s*+:\s*+(?:"(?:[^"\\]|\\.)*+"|[-\w.]++)\s*+,\s*+){0,3}"""
    rb""""messages"\s*+:\s*+\[(?=.*"(?:date_unixtime|from_id|actor_id|text_entities|from)"))""",
    re.S,
)
# Where a chat stands, as ijson writes paths.
_CHATS = ("", "chats.list.item", "left_chats.list.item")
_MESSAGES = {f"{chat}.messages.item".lstrip(".") for chat in _CHATS}
_ABOUT = {f"{chat}.{key}".lstrip("."): key for chat in _CHATS for key in ("id", "name", "type")}
# Half an emoji would stop ijson. The group has the escapes that are sound.
_LONE_SURROGATE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.I)
_MAX_PATH = 1000  # characters, some 200 levels
_BLOCK = 4 << 10


def is_telegram_export(path: Path) -> bool:
    return bool(_START.match(first_bytes(path)))


def read_telegram_export(path: Path, origin: Origin) -> Entries:
    """Each message, with its chat's `id`, `name` and `type` under `chat`."""
    import ijson

    number = 0
    try:
        for number, message in enumerate(_messages(_events(path)), 1):
            yield Entry(number, message)
    except (ijson.JSONError, UnicodeDecodeError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"the export is broken or cut short after its message {number} ({cause:.100})") from None
    if not number:
        raise UserError("the export has no messages")


def _events(path: Path) -> Iterator[tuple[str, str, Any]]:
    import ijson

    events = ijson.sendable_list()
    parser = ijson.parse_coro(events, multiple_values=True)
    with open_text(path) as stream:
        while block := stream.read(_BLOCK):
            while "\\" in block[-12:] and (more := stream.read(12)):  # end the block outside any escape
                block += more
            try:
                parser.send(_LONE_SURROGATE.sub(r"\1", block).encode())
            finally:  # what stood before a fault is sound
                yield from events
            events.clear()
    parser.close()


def _messages(events: Iterator[tuple[str, str, Any]]) -> Iterator[Value]:
    """The messages of each export in the file. Any other value after the first is given as it stands."""
    import ijson

    chat: Record = {}
    waiting: list[Record] = []  # in a file whose keys were sorted, a chat's name follows its messages
    message = other = None
    for place, event, value in events:
        if len(place) > _MAX_PATH:
            raise UserError("the JSON is nested too deeply")
        if message is None and event == "start_map" and place in _MESSAGES:
            message, other = ijson.ObjectBuilder(), None
        if other is not None:
            other.event(event, value)
        if message is not None:
            message.event(event, value)
            if event != "end_map" or place not in _MESSAGES:
                continue
            waiting.append({"chat": chat} | message.value)
            message = None
        elif place in _ABOUT:
            chat[_ABOUT[place]] = value
        has_ended = event == "end_map" and place in _CHATS
        if has_ended or ("id" in chat and "type" in chat):
            yield from waiting
            waiting = []
        if has_ended:
            chat = {}
        if not place and event not in ("start_map", "map_key", "start_array"):  # the end of an outermost value
            if other is not None:
                yield other.value if isinstance(other.value, dict | list) else NOT_AN_OBJECT
            other = ijson.ObjectBuilder()
