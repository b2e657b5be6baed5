import subprocess
import sys

import numpy as np
import pytest
from lxml import etree
from PIL import Image

import evstore
from evstore.problems.svg.images import to_png
from evstore.problems.svg.markup.render import render
from tests.svg.markup.pictures import resvg
from tests.svg.search import scenes

LOGO = (
    '<rect width="67" height="60" fill="#fff"/><circle cx="24" cy="28" r="17" fill="#d62839"/>'
    '<path d="M36 10L62 30L36 50Z" fill="#003049"/>'
)
SKETCH = (
    '<rect width="67" height="60" fill="#f4f4f4"/><circle id="sun" cx="21" cy="31" r="13" fill="#c44"/>'
    '<path d="M39 8L58 33L34 47Z" fill="#234"/>'
)


@pytest.fixture(scope="module")
def logo_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logo")
    (folder / "target.png").write_bytes(to_png(scenes.target(LOGO)))
    (folder / "seed.svg").write_bytes(scenes.markup(SKETCH))
    options = {"sources": [folder / "seed.svg"], "draws": 70_000, "workers": 1, "patience": 1, "seeds": 3}
    with evstore.run(folder / "target.png", folder / "run.duckdb", **options) as store:
        yield folder / "run.duckdb", store, store.content(store.runs["best"].item())


def test_a_flat_logo_comes_out_in_its_exact_colours(logo_run):
    result = logo_run[2]
    assert {element.get("fill") for element in etree.fromstring(result)[1:]} == {
        "#ffffff",
        "#d62839",
        "#003049",
    }
    off = (
        render(result.encode(), scenes.WIDTH, scenes.HEIGHT)[20:40, 10:50].astype(int)
        - scenes.target(LOGO)[20:40, 10:50]
    )
    assert np.abs(off).mean() < 1


def test_lineage_names_the_operator_that_coloured_a_shape(logo_run):
    query = "select operator, edit from lineage where element = 'sun' and edit like '%fill: %' order by -id"
    operator, edit = logo_run[1].sql(query).row(0)
    assert operator in ("colour", "fit_colour", "opacity", "take")
    assert "-> #d62839" in edit


def test_a_later_epoch_opens_with_the_asked_number_of_seeds(logo_run):
    query = "select count(*) from candidates where origin = 'seed' group by round order by round"
    first, *later = logo_run[1].sql(query).to_series()
    assert (first, set(later)) == (1, {3})


def test_a_white_background_stays(logo_run):
    assert etree.fromstring(logo_run[2])[1].get("fill") == "#ffffff"


def test_more_draws_never_give_a_worse_result(tmp_path):
    (tmp_path / "target.png").write_bytes(to_png(resvg(scenes.markup(LOGO), 600)))
    (tmp_path / "seed.svg").write_bytes(scenes.markup(SKETCH))
    options = {"sources": [tmp_path / "seed.svg"], "lanes": 1, "workers": 1}
    for name, draws in (("short", 3000), ("long", 12_000)):
        evstore.run(
            tmp_path / "target.png", tmp_path / "run.duckdb", name=name, draws=draws, **options
        ).close()
    with evstore.open(tmp_path / "run.duckdb") as store:
        short, long = (
            set(store.sql(f"select score from log_scored where run = '{run}'")["score"])
            for run in ("short", "long")
        )
        results = store.before_after.filter(measure="evaluator_score").sort("run")["value"].to_list()
    assert short < long
    assert results == [min(long), min(short)]


def test_export_needs_no_numba(logo_run, tmp_path):
    code = (
        "import sys, evstore\n"
        f"store = evstore.open({str(logo_run[0])!r})\n"
        "store.content(store.sql(\"select max(id) from candidates where verdict = 'changed'\").item())\n"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_seed_that_fails_only_when_it_is_drawn_is_named_and_skipped(tmp_path):
    (seeds := tmp_path / "seeds").mkdir()
    (seeds / "bad.svg").write_text('<svg viewBox="0 0 9 9"><rect width="50vmin" height="4"/></svg>')
    (seeds / "good.svg").write_text('<svg viewBox="0 0 9 9"><rect width="5" height="4"/></svg>')
    Image.new("RGB", (32, 32), "teal").save(target := tmp_path / "target.png")
    with pytest.warns(UserWarning, match="Skipped a seed: bad.svg: .*50vm") as said:
        store = evstore.run(
            target,
            db := tmp_path / "run.duckdb",
            sources=seeds,
            lanes=1,
            patience=1,
            epochs=3,
            workers=1,
            draws=20_000,
        )
    assert len(said) == 1 and store.stats["epoch"].max() == 2
    assert evstore.replay(db, execute=True)
