"""Times in days since 1970: when sources were published, what days they tell of, and a guess for undated ones."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from scipy import sparse

from alignment_assets.matching.items import Item

DAY = 86_400
MAX_COMPANY_DAYS = 60  # a batch that spans more says nothing of the time of its undated sources


def published_days(items: Sequence[Item]) -> np.ndarray:
    """NaN for an undated item."""
    return np.array([item.published_at.timestamp() / DAY if item.published_at else np.nan for item in items])


def told_days(items: Sequence[Item], published: np.ndarray) -> np.ndarray:
    """The first day that each text names, else that of its publication."""
    first = np.array([item.dates[0] if item.dates else "NaT" for item in items], "datetime64[D]")
    return np.where(np.isnat(first), published, first.astype(np.int64) + 0.5)


def guessed_days(items: Sequence[Item], published: np.ndarray) -> np.ndarray:
    """Two guesses at each undated item's time: it is new, or as old as the dated ones that came with it.

    A document's file may tell better, and a dated item needs no guess.
    """
    company, with_undated = defaultdict(list), {item.delivery for item in items if not item.published_at} - {None}
    for item, day in zip(items, published.tolist(), strict=True):
        if item.published_at and item.delivery in with_undated:
            company[item.delivery].append(day)
    spans = {delivery: np.percentile(days, [10, 50, 90]) for delivery, days in company.items()}
    typical = {delivery: middle for delivery, (early, middle, late) in spans.items() if late - early < MAX_COMPANY_DAYS}
    guesses, today = np.array([published, published]), datetime.now(UTC)
    for row in np.flatnonzero(np.isnan(published)).tolist():
        item = items[row]
        if item.saved_on:
            guesses[:, row] = np.datetime64(item.saved_on).astype(np.int64) + 0.5
        else:
            # Arrival counts in whole days, so that a run which is repeated a moment later gives the same events.
            arrived = (item.arrived_at or today).timestamp() // DAY + 0.5
            guesses[:, row] = arrived, typical.get(item.delivery, arrived)
    return guesses


def time_bins(times: np.ndarray) -> sparse.csr_array:
    """Each time as a bell over its three nearest bins. Unlike a mean, a sum of these ignores a few wrong dates."""
    (rows,) = np.nonzero(~np.isnan(times))
    bins = np.round(times[rows, None]) + np.arange(-1, 2)
    bells = np.exp(-((bins - times[rows, None]) ** 2))
    bells /= np.linalg.norm(bells, axis=1, keepdims=True)
    used, columns = np.unique(bins.ravel(), return_inverse=True)
    cells = bells.ravel().astype(np.float32), (np.repeat(rows, 3).astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array(cells, (len(times), len(used)))
