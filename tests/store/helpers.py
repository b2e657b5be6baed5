"""Small runs, and ways to look at a store."""

import warnings
from contextlib import contextmanager, suppress

import duckdb

import evstore
from evstore.events import Described
from evstore.events.batch import Batch
from evstore.events.spec import Spec, now
from evstore.store.hashes import NOTE
from evstore.store.writer import Writer


def record(db, name="job", draws=3, content=None):
    with evstore.record(db, name=name) as run:
        last = run.draw(measures={"loss": 0.0}, content=content)
        for number in range(draws):
            last = run.draw(last, "step", {"loss": -1.0 - number})


def begin(writer, name):
    spec = Spec(kind="custom", random_seed=0, settings={}, operators=(), measures=("loss",))
    return writer.begin(writer.free_name(name), spec.opening(now()))


def note(appender, value=0.0):
    appender.append(NOTE, 0, Batch(Described(id=0, name="trait", value=value)))


@contextmanager
def dying(db):
    """A writer that ends without publishing."""
    with suppress(ZeroDivisionError), Writer(db) as writer:
        yield writer
        raise ZeroDivisionError


def seen(db, query="select run, draws from runs"):
    with warnings.catch_warnings(action="ignore"), evstore.open(db) as store:
        return store.sql(query).rows()


def plain(db, query="select run, draws from runs"):
    """Through DuckDB alone."""
    with duckdb.connect() as connection:
        return connection.execute(f"attach '{db}' as s (read_only); use s; {query}").fetchall()


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())
