"""Follows a job that runs on threads of its own: its log, its progress, and Ctrl-C."""

from __future__ import annotations

import atexit
import contextlib
import logging
import time
from collections.abc import Generator, Iterator
from typing import Any

from penstock import _core
from penstock.batches import Batch
from penstock.errors import Error, WorkLeftUndone
from penstock.schema import by_short_name, products_of
from penstock.summary import Summary

_log = logging.getLogger("penstock")
_POLL_MILLISECONDS = 100
_SECONDS_BEFORE_BAR = 1
_active: set[_core.Run] = set()


def _stop(run: _core.Run) -> None:
    run.stop()
    try:
        run.wait()
    except Error as error:
        _log.warning("the job failed while it was being stopped: %s", error)


@atexit.register
def _stop_all() -> None:
    """Their modules could not get the GIL once Python has begun to end."""
    while _active:
        _stop(_active.pop())


class _Watch:
    def __init__(self, run: _core.Run) -> None:
        self._run = run
        self._start = self._last_look = time.monotonic()
        self._bar: Any = None

    def wait(self) -> None:
        """Until a batch or the end has come. Python sees Ctrl-C between the polls."""
        while True:
            is_ready = self._run.wait_for(_POLL_MILLISECONDS)
            if time.monotonic() - self._last_look > _POLL_MILLISECONDS / 2000:
                self._look()
            if is_ready:
                return

    def close(self) -> None:
        self._look()
        if self._bar is not None:
            self._bar.close()

    def _look(self) -> None:
        self._last_look = time.monotonic()
        lines, share, events = self._run.take_news()
        for line in lines:
            _log.log(logging.WARNING if line.startswith("warning") else logging.INFO, "%s", line)
        if self._bar is None and events > 0 and self._last_look - self._start > _SECONDS_BEFORE_BAR:
            from tqdm.auto import tqdm

            self._bar = tqdm(total=1, leave=False, disable=None, bar_format="{l_bar}{bar}| {elapsed}<{remaining}{postfix}")
        if self._bar is not None:
            self._bar.n = min(share, 1)
            self._bar.set_postfix_str(f"{events} events")


@contextlib.contextmanager
def _started(run: _core.Run) -> Iterator[_Watch]:
    watch = _Watch(run)
    _active.add(run)
    try:
        run.start()
        yield watch
    except Error:
        raise
    except BaseException:
        _stop(run)
        raise
    finally:
        _active.discard(run)
        watch.close()


def _summary_of(run: _core.Run) -> Summary:
    summary = Summary(*run.wait())
    if summary.record["undone"]:
        raise WorkLeftUndone(summary.record["undone"])
    return summary


def run_to_end(run: _core.Run) -> Summary:
    with _started(run) as watch:
        watch.wait()
        return _summary_of(run)


class Batches:
    """A job's batches, in the source's order. It starts with the first, and dropping or closing this stops it."""

    def __init__(self, run: _core.Run) -> None:
        products = products_of(run)
        self.products = named = by_short_name(products[name] for name in run.kept())
        ending: list[Summary] = []

        # It must not refer to self: in a cycle, a loop that is left would not stop the job at once.
        def take() -> Generator[Batch, None, None]:
            with _started(run) as watch:
                watch.wait()
                while (batch := run.next()) is not None:
                    if batch.numbers().size > 0:
                        yield Batch(batch, named)
                    del batch
                    watch.wait()
                ending.append(_summary_of(run))

        self._ending = ending
        self._batches = take()

    def __iter__(self) -> Batches:
        return self

    def __next__(self) -> Batch:
        return next(self._batches)

    def close(self) -> None:
        self._batches.close()

    @property
    def summary(self) -> Summary | None:
        """None until the last batch has been taken."""
        return self._ending[0] if self._ending else None
