"""A recorder's way into its store: each record is spooled at once, and published now and then."""

import math
import warnings
from contextlib import suppress
from pathlib import Path
from time import monotonic

from evstore.errors import BadInput, EvstoreError, StoreBusy
from evstore.events.spec import now
from evstore.store.recorded.drain import drain
from evstore.store.recorded.records import End, Opening, Record
from evstore.store.recorded.spool import RecordSpool
from evstore.store.writer import Writer, cannot_write, next_publication

_CLOSING_WAIT_S = 120.0


class Outbox:
    def __init__(self, path: Path, opening: Opening) -> None:
        self._path, self._token = path, opening.about["token"]
        self._spool = RecordSpool(path, opening)
        self._began = monotonic()
        self._due = next_publication(self._began)
        self._refusal: str | None = None

    def put(self, record: Record) -> None:
        """Once it returns the record is safe, and if it raises the record is not saved."""
        if monotonic() >= self._due:
            self._catch_up()
        try:
            self._spool.save(record)
        except UnicodeError as error:
            raise BadInput(f"This text cannot be stored: {error}.") from None
        except OSError as error:
            raise self._broken(error) from None

    def shut(self, why: str) -> None:
        """Refuse every later record."""
        self._refusal, self._due = why, -math.inf

    def end(self, status: str) -> None:
        try:
            if self._refusal is None:
                self._spool.save(End(status, monotonic() - self._began, now()))
        except OSError as error:
            raise self._broken(error) from None
        finally:
            self.shut("This recorder is closed.")
            self._spool.close()

    def deliver(self) -> None:
        """After the end, wait until the store has it all."""
        deadline = monotonic() + _CLOSING_WAIT_S
        while self._spool.waiting():
            # Whoever holds the store drains this spool too, which ends the wait as well.
            with suppress(StoreBusy), Writer(self._path, wait_s=0.1):
                return
            if monotonic() > deadline:
                warnings.warn(
                    f"{self._path} is busy. The run is safe, and its next writer adds it.", stacklevel=3
                )
                return

    def _catch_up(self) -> None:
        """Publish what is spooled. It takes a small share of the caller's time."""
        if self._refusal is not None:
            raise BadInput(self._refusal)
        began = monotonic()
        with suppress(StoreBusy), Writer(self._path, wait_s=0) as writer:
            self._spool.cut()
            drain(writer, self._token)
        self._due = next_publication(began)

    def _broken(self, error: OSError) -> EvstoreError:
        failure = cannot_write(self._path, error)
        self.shut(str(failure))
        return failure
