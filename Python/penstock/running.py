"""Follows a job that runs on threads of its own: its log, its progress, and Ctrl-C."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import functools
import logging
import os
import threading
import time
from collections.abc import Generator, Iterator
from typing import Any

from penstock import _core
from penstock.batches import Batch
from penstock.errors import Error, UsageError, WorkLeftUndone
from penstock.schema import products_of
from penstock.summary import Summary

_log = logging.getLogger("penstock")
_POLL_MILLISECONDS = 100
_SECONDS_BEFORE_BAR = 1
_active: set[_Watch] = set()
_process_with_jobs: int | None = None


@functools.cache
def _bar_class() -> Any:
    """A plain tqdm would leave a thread behind, and its lock would fix the start method of multiprocessing."""
    from tqdm.auto import tqdm

    return type("Bar", (tqdm,), {"monitor_interval": 0, "_lock": threading.RLock()})


class _Watch:
    def __init__(self, run: _core.Run) -> None:
        self.run = run
        self.without_gil = threading.RLock()  # held during the calls that let go of it
        self._thread = threading.get_ident()
        self._last_look = time.monotonic()
        # Made now, since its imports would hold up the batches for tens of milliseconds.
        self._bar = _bar_class()(total=1, leave=False, disable=None, delay=_SECONDS_BEFORE_BAR, mininterval=0,
                                 miniters=0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}{postfix}")

    def next(self) -> _core.Batch | None:
        self.wait()
        with self.without_gil:
            return self.run.next()

    def wait(self) -> None:
        """Until a batch or the end has come. Python sees Ctrl-C between the polls."""
        self._thread = threading.get_ident()
        is_ready = False
        while not is_ready:
            with self.without_gil:
                is_ready = self.run.wait_for(_POLL_MILLISECONDS)
            if time.monotonic() - self._last_look > _POLL_MILLISECONDS / 2000:
                self._last_look = time.monotonic()
                self._show(*self._pass_on_log())

    def summary(self) -> Summary:
        with self.without_gil:
            summary = Summary(*self.run.wait())
        if summary.record["undone"]:
            raise WorkLeftUndone(summary.record["undone"])
        return summary

    def stop(self) -> None:
        if self not in _active:
            return
        self.run.stop()
        if threading.get_ident() == self._thread:
            self.await_end()
        else:
            # The garbage collector may call this on one of the job's own threads.
            threading.Thread(target=self.await_end, daemon=False).start()

    def await_end(self) -> None:
        try:
            with self.without_gil:
                self.run.wait()
        except Error as error:
            _log.warning("the job failed while it was being stopped: %s", error)
        self.close()

    def close(self) -> None:
        _active.discard(self)
        self._pass_on_log()
        self._bar.close()

    def _pass_on_log(self) -> tuple[float, int]:
        lines, share, events = self.run.take_news()
        for line in lines:
            _log.log(logging.WARNING if line.startswith("warning") else logging.INFO, "%s", line)
        return share, events

    def _show(self, share: float, events: int) -> None:
        self._bar.set_postfix_str(f"{events} events", refresh=False)
        self._bar.update(min(share, 1) - self._bar.n)


@atexit.register
def _stop_all() -> None:
    """Once Python has begun to end, neither their modules nor a daemon thread that follows them may ask for the GIL."""
    for watch in list(_active):
        watch.run.stop()
        watch.without_gil.acquire()
        watch.await_end()


def _abandon_all() -> None:
    """A forked child has none of their threads, so it would wait for ever to destroy them."""
    while _active:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(_active.pop()))


os.register_at_fork(after_in_child=_abandon_all)


@contextlib.contextmanager
def _started(run: _core.Run) -> Iterator[_Watch]:
    global _process_with_jobs
    if _process_with_jobs not in (None, os.getpid()):
        raise UsageError("this process was forked from one that had run a job, and lacks its threads and GPU; "
                         "start it by multiprocessing.get_context('spawn')")
    _process_with_jobs = os.getpid()
    watch = _Watch(run)
    run.start()
    _active.add(watch)
    try:
        yield watch
    except Error:
        watch.close()
        raise
    except BaseException:
        watch.stop()
        raise
    watch.close()


def run_to_end(run: _core.Run) -> Summary:
    with _started(run) as watch:
        watch.wait()
        return watch.summary()


class Batches:
    """A job's batches, in the source's order. It starts with the first, and dropping or closing this stops it."""

    def __init__(self, run: _core.Run) -> None:
        products = products_of(run)
        self.products = named = {products[name].short_name: products[name] for name in run.kept()}
        ending: list[Summary] = []

        # It must not refer to self: in a cycle, a loop that is left would not stop the job at once.
        def take() -> Generator[Batch, None, None]:
            with _started(run) as watch:
                while (batch := watch.next()) is not None:
                    if batch.numbers().size > 0:
                        yield Batch(batch, named)
                    del batch
                ending.append(watch.summary())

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
