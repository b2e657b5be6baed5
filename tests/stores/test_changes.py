"""Changes that later releases will make, after which stores from before them must still replay."""

import pytest

import evstore
from evstore import problems
from evstore.examples import FOLDER
from evstore.problems.code import kind as code
from evstore.problems.code.editing import prompts
from evstore.problems.svg import operators
from tests.code.tasks import run, score_task
from tests.models.server import ModelServer
from tests.stores.fixtures import STORES, unpacked
from tests.stores.rows import rows


def figures(db):
    with evstore.open(db) as store:
        return rows(store)


@pytest.mark.parametrize("lockstep", [False, True])
def test_a_prompt_is_worded_anew(tmp_path, monkeypatch, lockstep):
    def searched(folder):
        task = score_task(folder, "X = len('a')\n")
        return run(task, models=("m",), base_url=server.url, lanes=2, draws=4, lockstep=lockstep)

    with ModelServer(lambda request: f"```python\nX = len('{'a' * (2 + request.number)}')\n```") as server:
        before = figures(db := searched(tmp_path / "old"))
        monkeypatch.setattr(prompts, "_SYSTEM", "You are a careful programmer.")
        searched(tmp_path / "new")
    assert ["careful" in server.requests[place].text for place in (0, -1)] == [False, True]
    assert evstore.replay(db)[0].levels["strategy"] == "checked"
    assert figures(db) == before


def test_a_mutation_is_added(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(code, "MUTATIONS", code.MUTATIONS[1:])
        with evstore.run(FOLDER / "score", db := tmp_path / "run.duckdb", draws=16, workers=1) as store:
            before = rows(store)
            assert code.TUNING[0] not in store.policy["operator"]
    assert evstore.replay(db)[0].levels["strategy"] == "checked"
    assert figures(db) == before


@pytest.mark.parametrize("name", [name for name in STORES if name.endswith(("svg", "scores"))])
def test_a_drawing_operator_is_added(tmp_path, monkeypatch, name):
    """It raises the version of drawings' edits, and so ends only their third level."""
    (was,), before = evstore.replay(db := unpacked(name, tmp_path)), figures(db)
    monkeypatch.setitem(operators.OPERATORS, "mirror", operators.OPERATORS["move"])
    svg = problems.KINDS["svg"]
    monkeypatch.setitem(problems.KINDS, "svg", svg._replace(problem=svg.problem + 1))
    (now,) = evstore.replay(db)
    assert (now.digest, now.derived, now.levels["strategy"]) == (
        was.digest,
        was.derived,
        was.levels["strategy"],
    )
    assert evstore.replay(db, execute=True)[0].levels["edits and measures"].startswith("not checked")
    assert figures(db) == before
