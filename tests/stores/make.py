"""Write a small store of each kind for a new format: python -m tests.stores.make

The stores of a released version are never written again.
"""

import json
import lzma
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import evstore
from evstore.events.spec import Spec
from evstore.examples import FOLDER
from evstore.store.schema import FORMAT
from evstore_analysis.importers import import_runs
from tests.stores.rows import contents, rows
from tests.toys import Bits

HERE = Path(__file__).parent
CURRENT = f"format-{FORMAT}"


def recorded(db):
    with evstore.record(db, name="hill", random_seed=1, settings={"step": 1}) as run:
        seed = run.draw(measures={"loss": 3.0}, content="x = 3")
        run.draw(seed, "comment", {"loss": 3.0}, "x = 3  # three")
        run.admit(child := run.draw(seed, "step", {"loss": 2.0, "late": 1}, "x = 2"))
        run.score(child, 2.5)


def imported(db):
    (table := db.with_name("table.csv")).write_text("id,parent,operator,loss\na,,,3\nb,a,step,2\nc,b,step,\n")
    import_runs([table], db)


def custom(db):
    evstore.run(Bits(30), db, draws=300).close()
    evstore.fork(db, Bits(30), at=2, rules={"reward": "before"})


MAKERS = {
    "svg": lambda db: evstore.run(
        FOLDER / "drawing" / "target.png", db, sources=FOLDER / "drawing" / "seeds", draws=1, lanes=2
    ),
    "games": lambda db: evstore.run(FOLDER / "bot", db, draws=1),
    "scores": lambda db: evstore.run(FOLDER / "score", db, draws=16),
    "custom": custom,
    "recorded": recorded,
    "imported": imported,
}


def without_paths(spec, at, opening=Spec.opening):
    about = {key: value for key, value in spec.about.items() if not str(value).startswith("/")}
    return opening(replace(spec, about=about), at)


if __name__ == "__main__":
    (folder := HERE / CURRENT).mkdir()
    expected, views = {}, {}
    with tempfile.TemporaryDirectory() as scratch, patch.object(Spec, "opening", without_paths):
        for kind, make in MAKERS.items():
            make(db := Path(scratch, f"{kind}.duckdb"))
            expected[kind], views[kind] = contents(evstore.open(db)), rows(evstore.open(db))
            (folder / f"{kind}.duckdb.xz").write_bytes(lzma.compress(db.read_bytes()))
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    (folder / "rows.json").write_text(json.dumps(views) + "\n")
