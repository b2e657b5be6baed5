"""Write a small store of each kind for a new format: python -m tests.stores.make

The stores of a released version are never written again.
"""

import json
import lzma
import shutil
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import evstore
from evstore.events.spec import Spec
from evstore.examples import FOLDER
from evstore.store.schema import FORMAT
from evstore_analysis.importers import import_runs
from evstore_cli.main import main
from tests.analysis.loops import trade_off
from tests.code.tasks import committed, write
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


def noisy_task(db):
    bench = '. ./model.sh || exit 1\necho "ms: $((A + B)).$(($1 % 7))"\n'
    return write(db.with_suffix(""), {"model.sh": "A=9\n\nB=9\n", "bench.sh": bench})


def tries(db):
    task = committed(noisy_task(db))

    def command(*words):
        with chdir(task):
            main(words, standalone_mode=False)

    command(
        "init", "--fitness", "sh bench.sh {seed}", "--minimize", "ms", "--watch", "model.sh", "--db", str(db)
    )
    for idea, text in (("lower A", "A=4\n\nB=9\n"), ("raise B", "A=4\n\nB=12\n"), ("break it", "false\n")):
        (task / "model.sh").write_text(text)
        command("try", "-m", idea)
    command("try", "--final")


def noisy(db):
    """The gate, a merge and a proof, with no barrier."""
    task = noisy_task(db)
    (task / "evstore.toml").write_text(
        'watch = "model.sh"\nfitness = "sh bench.sh {seed}"\nminimize = "ms"\n'
        'ideas = ["s/A=9/A=4/", "s/B=9/B=7/", "s/B=9/B=11/"]\n'
        'propose = ["sh", "-c", "read idea; sed -i $idea model.sh"]\n'
    )
    evstore.run(task, db)


def gated_games(db):
    toml = shutil.copytree(FOLDER / "bot", db.with_suffix("")) / "evstore.toml"
    toml.write_text(toml.read_text().replace("games = 5", 'games = "auto"'))
    evstore.run(toml, db, draws=1)


MAKERS = {
    "svg": lambda db: evstore.run(
        FOLDER / "drawing" / "target.png", db, sources=FOLDER / "drawing" / "seeds", draws=1, lanes=2
    ),
    "games": lambda db: evstore.run(FOLDER / "bot", db, draws=1),
    "scores": lambda db: evstore.run(FOLDER / "score", db, draws=16),
    "noisy": noisy,
    "gated-games": gated_games,
    "tries": tries,
    "custom": custom,
    "recorded": recorded,
    "two-objectives": trade_off,
    "imported": imported,
}


def without_paths(spec, at, opening=Spec.opening):
    about = {key: value for key, value in spec.about.items() if not str(value).startswith("/")}
    about.pop("command", None)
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
