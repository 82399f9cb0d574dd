"""Messages from Telegram Desktop's export, Telethon and the Bot API."""

import re
from typing import Any

from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.drafts.envelopes import find_records
from preprocessing_assets.sources.drafts.plain import map_plain
from preprocessing_assets.sources.fields.ids import id_text
from preprocessing_assets.sources.fields.names import Record, dig, first_text, name_of, records_in, text_of

_MESSAGE_URL = re.compile(r"\bt(?:elegram)?\.me/(?:[cs]/)?(\w+)/(\d+)")
# One channel is 1700000011, channel1700000011 or -1001700000011, depending on the tool.
_PEER_PREFIX = re.compile(r"^(?:-100(?=\d{10})|-|channel|chat|user)(?=\d+$)")
_OBJECTS = ("peer_id", "to_id", "from_id", "reply_to")
_PRINTED_NUMBER = re.compile(r"\b(\w++)=(\d+)")
_CHAT_IDS = ("chat_id", "peer_id", "channel_id", "to_id", "chat")
_CHAT_NAMES = ("chat_name", "chat_title", "channel_name", "channel_title", "channel", "chat")


def messages_in(value: Record) -> list[Record]:
    """The messages of an exported chat, which are told its id and name, or of a bot's updates."""
    if chats := find_records(value, lambda chat: "id" in chat and isinstance(chat.get("messages"), list)):
        told = (({"id": chat["id"], "name": chat.get("name")}, chat["messages"]) for chat in chats)
        return [{"chat": chat} | message for chat, messages in told for message in records_in(messages)]
    return find_records(value, lambda message: "message_id" in message and "chat" in message)


def map_message(message: Record) -> Draft:
    message = message | {key: _printed_object(message[key]) for key in _OBJECTS if isinstance(message.get(key), str)}
    draft = map_plain(message)
    draft.comments = []
    pieces = message.get("text_entities") or message.get("text")
    if isinstance(pieces, list):  # the runs of one text, each in its own style
        draft.text = "".join(map(text_of, pieces))
    for entity in records_in(pieces) + records_in(message.get("entities")):
        draft.links += filter(None, [text_of(entity.get("href") or entity.get("url"))])
    draft.media = [path for path in draft.media if not path.startswith("(File ")]  # "(File not included. ...)"
    if str(message.get("media_type")) in ("video_file", "animation") and text_of(message.get("file"))[:1] not in "(":
        draft.media.append(text_of(message["file"]))
    names = (message.get(key) for key in ("post_author", "sender", *_CHAT_NAMES))
    named = next(filter(None, map(_name, names)), "")
    sender = message.get("from_id") or message.get("sender_id")
    _find_place(draft, message, text_of(sender))
    draft.author = _name(message.get("from")) or draft.author or named or _peer(sender) or draft.scope
    _add_attachments(draft, message)
    _find_parent(draft, message)
    if message.get("type") == "service" or message.get("_") == "MessageService":
        draft.problem = "a service message, such as that of a new member, not a record"
    return draft


def _printed_object(text: str) -> Record | str:
    """A table may hold Telethon's objects as Python prints them: PeerChannel(channel_id=7)."""
    return dict(_PRINTED_NUMBER.findall(text)) if text.endswith(")") and "=" in text else text


def _peer(value: Any) -> str:
    if isinstance(value, dict):
        value = next((value[key] for key in ("channel_id", "chat_id", "user_id", "id") if key in value), None)
    return _PEER_PREFIX.sub("", id_text(value))


def _name(value: Any) -> str:
    return name_of(value) or first_text([dig(value, "title"), dig(value, "first_name")])


def _find_place(draft: Draft, message: Record, sender: str) -> None:
    """Each chat numbers its messages from 1. A channel's own posts come from the channel."""
    place = _MESSAGE_URL.search(draft.url)
    channel = sender if sender.startswith(("channel", "-100")) else None
    chats = [*map(message.get, _CHAT_IDS), channel, place and place[1], *map(message.get, _CHAT_NAMES)]
    draft.scope = next(filter(None, map(_peer, chats)), "").lower()
    draft.id = message.get("message_id") or draft.id or (place and place[2])


def _add_attachments(draft: Draft, message: Record) -> None:
    page = dig(message, "media", "webpage")
    draft.shared += (text_of(dig(page, "title")), text_of(dig(page, "description")))
    draft.links += filter(None, [text_of(dig(page, "url"))])
    if isinstance(poll := message.get("poll") or dig(message, "media", "poll"), dict):
        answers = records_in(poll.get("answers") or poll.get("options"))
        draft.text = "\n".join(map(text_of, [draft.text, poll.get("question"), *answers]))


def _find_parent(draft: Draft, message: Record) -> None:
    header = message.get("reply_to")
    answered = dig(header, "reply_to_msg_id") or dig(message, "reply_to_message", "message_id")
    draft.parent = answered or draft.parent
    draft.parent_scope = _peer(dig(header, "reply_to_peer_id") or message.get("reply_to_peer_id"))
    if dig(header, "forum_topic") is True and not dig(header, "reply_to_top_id"):
        draft.parent = None  # it names only the topic that the message is in
    origin = message.get("fwd_from") or message.get("forward_origin")
    if origin or message.get("forwarded_from"):
        draft.text, draft.shared = "", [draft.text, *draft.shared]
        if number := dig(origin, "channel_post") or dig(origin, "message_id"):
            draft.parent, draft.relation = number, "retweet"
            draft.parent_scope = _peer(dig(origin, "from_id") or dig(origin, "chat"))
