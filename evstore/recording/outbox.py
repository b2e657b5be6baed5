"""A recorder's way into its store: each record is spooled at once, and published now and then."""

import warnings
from contextlib import suppress
from pathlib import Path
from time import monotonic

from evstore.errors import BadInput, StoreBusy
from evstore.events.spec import now
from evstore.store.disk import files
from evstore.store.disk.site import Site, StoreGone
from evstore.store.publishing.pace import Pace
from evstore.store.reader import Reader
from evstore.store.recorded.records import End, Preamble
from evstore.store.recorded.spool import RecordSpool
from evstore.store.writer import Writer

_CLOSING_WAIT_S = 120.0
_left: list[object] = []
"""The store that this process last wrote to, as it left it. The next recorder need not check it again."""


class Outbox:
    """With `resume` it goes on with the run that has the opening's token, and otherwise it starts a run."""

    def __init__(self, path: Path, opening: Preamble, resume: bool = False) -> None:
        self._site = site = Site(path, warnings.warn)
        if not site.is_veiled() and _left != [(site.identity, files.stamp(site.file))]:
            Reader([path], waiting=False).close()
        site.unveil()
        site.mention_other_folders()
        self.spool = RecordSpool(site, opening, self._catch_up)
        self.put, self.shut = self.spool.save, self.spool.shut
        self._began, self._pace, self._published_bytes = monotonic(), Pace(), 0
        try:
            self.spool.start(self._last_segment(opening.about["token"]) if resume else -1)
        except BaseException:
            self.spool.close()
            site.leave()
            raise

    def end(self, status: str) -> None:
        try:
            if self.spool.refusal is None:
                self.put(End(status, monotonic() - self._began, now()))
        finally:
            self.shut("This recorder is closed.")
            self.spool.close()

    def deliver(self) -> None:
        """After the end, wait until the store has it all."""
        try:
            self._wait_for_store()
        except StoreGone as error:
            warnings.warn(str(error), stacklevel=3)
        finally:
            self._site.leave()

    def _wait_for_store(self) -> None:
        deadline = monotonic() + _CLOSING_WAIT_S
        while self.spool.is_waiting():
            # Whoever holds the store publishes this spool too, which ends the wait as well.
            with suppress(StoreBusy):
                self._publish(wait_s=0.1)
                break
            if monotonic() > deadline:
                warnings.warn(
                    f"{self._site.shown} is busy. The run is safe, and its next writer adds it.", stacklevel=4
                )
                break

    def _last_segment(self, token: str) -> int:
        with Reader([self._site.path]) as reader:
            for run, segment in reader.query("recorded_segment", token=token):
                self._began -= reader.elapsed_s(run)
                return int(segment)
        raise BadInput(f"{self._site.shown} no longer has the run that was to be resumed.")

    def _catch_up(self) -> None:
        try:
            self._site.follow()
        except StoreGone:
            return
        if self._pace.is_due(self._site.path, self.spool.saved_bytes - self._published_bytes):
            began = monotonic()
            self.spool.cut()
            with suppress(StoreBusy):
                self._publish(wait_s=0)
            self._published_bytes = self.spool.saved_bytes
            self._pace.published(began)

    def _publish(self, wait_s: float) -> None:
        """A writer begins by publishing all that waits."""
        self._site.follow()
        with Writer(self._site.path, wait_s=wait_s):
            self._site.pin()
            _left[:] = [(self._site.identity, files.stamp(self._site.file))]
