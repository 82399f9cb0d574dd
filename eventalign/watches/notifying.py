"""Sending alerts through Apprise. A target's address holds its secret, so only its name is ever shown or stored."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import TYPE_CHECKING

import sqlalchemy as sa

from resources.mysql.columns import now
from resources.mysql.database import Database, Row, execute_in
from resources.mysql.watch_schema import T_Alert, T_Notification
from resources.settings import Settings

if TYPE_CHECKING:
    from eventalign.watches.alerts import Alert

LOCK = "notifications"
MAX_ATTEMPTS = 30  # about a day
LONGEST_WAIT = timedelta(hours=1)
SECONDS = 30  # for one message
LISTED = 10  # alerts in a message; the rest are counted
Sent = T_Notification.c
# Apprise escapes markup for the formats that have it. But chats read <at>, @everyone and Markdown in plain text too.
_INERT = str.maketrans("<@[]*_~`|#", "＜＠［］＊＿～｀｜＃")


def is_due(db: Database) -> bool:
    return bool(db.all(sa.select(Sent.alert_id).where(Sent.due_at <= now()).limit(1)))


def send_alerts(db: Database, settings: Settings, *, everything: bool = False) -> dict[str, str | None]:
    """Send each target one message with its alerts that are due, or with all that are unsent.

    Returns each target's problem, if it had one.
    """
    if not (everything or is_due(db)):
        return {}
    with db.lock(LOCK):
        waiting = defaultdict(list)
        wanted = Sent.sent_at.is_(None) if everything else Sent.due_at <= now()
        for row in db.all(sa.select(T_Notification).where(wanted).order_by(Sent.alert_id)):
            waiting[row.target].append(row)

        def notify(target: str) -> str | None:
            rows = waiting[target]
            problem = send(settings, target, *_message(db, settings, [row.alert_id for row in rows]))
            _record(db, target, rows, problem)
            return problem

        with ThreadPoolExecutor(8) as threads:  # so that a slow target holds up no other
            return dict(zip(waiting, threads.map(notify, waiting), strict=True))


def send(settings: Settings, target: str, title: str, body: str) -> str | None:
    """Returns why it failed, if it did. Apprise's own words may quote the address, so only a status is kept of them."""
    if not (address := settings.alert_targets.get(target)):
        return "There is no such target in the setting alert_targets."
    import apprise

    for name in ("apprise", "urllib3"):
        logging.getLogger(name).propagate = False
    if not (services := apprise.Apprise(address.get_secret_value())):
        return "Apprise does not understand its address."
    for service in services:
        if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # Telegram and Discord refuse a long message
            service.overflow_mode = apprise.OverflowMode.SPLIT
    with services.notify(body, title, body_format=apprise.NotifyFormat.TEXT, timeout=SECONDS) as result:
        if result:
            return None
        status = re.search(r"\berror=([1-5]\d\d)\b", " ".join(entry.message for entry in result.logs()))
    return f"It answered with status {status[1]}." if status else "It could not be reached, or refused the message."


def _message(db: Database, settings: Settings, alert_ids: Sequence[int]) -> tuple[str, str]:
    from eventalign.watches.alerts import ALERTS, read_alerts  # briefs are slow to import, and the schedule needs none

    with db.read() as connection:
        rows = connection.execute(ALERTS.where(T_Alert.c.alert_id.in_(alert_ids[-LISTED:]))).all()
        parts = ["\n".join(_lines(alert, settings)) for alert in read_alerts(connection, rows)]
    if (more := len(alert_ids) - LISTED) > 0:
        parts.append(f"And {more:,} more, on the page of alerts.")
    return f"eventalign: {len(alert_ids):,} alert{'s' * (len(alert_ids) > 1)}", "\n\n".join(parts)


def _lines(alert: Alert, settings: Settings) -> Iterator[str]:
    yield _inert(f"{alert.watch}: {', '.join(alert.in_words())}")
    if not (event := alert.event):
        yield "Its sources have been removed."
        return
    language = settings.alert_language
    yield _inert(event.title_in(language))
    if summary := event.summary_in(language):
        yield _inert(summary.text)
    if settings.explorer_url:
        yield f"{str(settings.explorer_url).rstrip('/')}/events/{event.event_id}"


def _inert(text: str) -> str:
    return " ".join(text.translate(_INERT).split())[:300]


def _record(db: Database, target: str, rows: Sequence[Row], problem: str | None) -> None:
    by_attempts = defaultdict(list)
    for row in rows:
        by_attempts[row.attempts + 1].append(row.alert_id)
    with db.write() as connection:
        for attempts, alert_ids in by_attempts.items():
            retried = problem and attempts < MAX_ATTEMPTS
            due_at = now() + min(timedelta(minutes=2 ** (attempts - 1)), LONGEST_WAIT) if retried else None
            outcome = {
                "attempts": attempts,
                "problem": problem,
                "due_at": due_at,
                "sent_at": None if problem else now(),
            }
            execute_in(
                connection, T_Notification.update().filter_by(target=target).values(outcome), Sent.alert_id, alert_ids
            )
