"""A command's runs side by side on the workers, in the order given wherever order shows in the result."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from multiprocessing.pool import AsyncResult, ThreadPool

import dagster as dg
import sqlalchemy as sa
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run_iterator

from preprocessing_assets.batches import delivered
from preprocessing_assets.batches.partitions import batch_name
from resources.home import Home
from resources.mysql.schema import T_Source

type Passed = dict[str, threading.Event]

NUMBERING = "raw_backup"  # which gives a revision its sequence number
DERIVING = "t_derived"  # which keeps its order only around a batch that teaches names
IN_ORDER = (NUMBERING, "big_wash_json", DERIVING, "events_and_bindings")
TEACHING = "teaching"  # no step: a run has passed it once it has no more names to teach


@dataclass
class Turn(threading.local):
    """The steps that this thread's run has passed, and those of the runs before it."""

    own: Passed = field(default_factory=lambda: defaultdict(threading.Event))
    earlier: list[Passed] = field(default_factory=list)


_turn = Turn()


def overlapped[Item, Result](function: Callable[[Item], Result], items: Iterable[Item], width: int) -> Iterator[Result]:
    """Like `map`, for a function that calls `execute`."""
    pending: deque[tuple[Passed, AsyncResult[Result]]] = deque()
    raised = threading.Event()

    def call(item: Item, own: Passed, earlier: list[Passed]) -> Result:
        _turn.own, _turn.earlier = own, earlier
        try:
            return function(item)
        except Exception:
            raised.set()
            raise
        finally:
            for passed in own.values():
                passed.set()

    with ThreadPool(width) as threads:  # daemon threads, so Ctrl-C does not wait for the workers
        for item in items:
            own = {step: threading.Event() for step in (*IN_ORDER, TEACHING)}
            pending.append((own, threads.apply_async(call, [item, own, [passed for passed, _ in pending]])))
            own[NUMBERING].wait()
            while pending and (len(pending) == width or raised.is_set() or pending[0][1].ready()):
                yield pending.popleft()[1].get()
        for _, result in pending:
            yield result.get()


def execute(
    home: Home, job: dg.JobDefinition, run: dg.DagsterRun, instance: dg.DagsterInstance
) -> Iterator[dg.DagsterEvent]:
    """The run's events. The executor announces a step before it sends it, so pausing here holds the step back."""
    # We name no log handlers. Dagster would still set logging up afresh at each step, which deadlocks other threads.
    vars(instance)["get_yaml_python_handlers"] = list
    begun = set()
    for event in execute_run_iterator(InMemoryJob(job), run, instance):
        if (step := event.step_key) in IN_ORDER:
            if step not in begun:
                begun.add(step)
                awaited = step
                if step == DERIVING and not _teaches_names(home, batch_name(home.db, run.tags["dagster/partition"])):
                    _turn.own[awaited := TEACHING].set()
                for passed in _turn.earlier:
                    passed[awaited].wait()
            if event.is_step_success:
                _turn.own[step].set()
                if step == DERIVING:
                    _turn.own[TEACHING].set()
        yield event


def _teaches_names(home: Home, batch: str) -> bool:
    """The aliases that a batch teaches must count for all later batches, and for no earlier one."""
    pages = sa.select(T_Source.c.source_id).filter_by(source_type="wiki")
    pages = pages.where(T_Source.c.source_id.in_(delivered(batch)))
    return bool(home.settings.wikidata_contact or home.db.all(pages.limit(1)))
