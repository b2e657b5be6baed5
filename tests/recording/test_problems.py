"""`evstore.run` on a problem of one's own: its settings, crossover, objectives and constraints."""

import json
from dataclasses import dataclass
from random import Random

import moocore
import numpy as np
import polars as pl
import pytest

import evstore
from evstore.problems.custom.attributes import attributes_of


class Sphere:
    operators = ("nudge",)
    size = 3

    def __init__(self, sigma=0.3):
        self.sigma = sigma

    def seed(self, random):
        return [random.uniform(-1, 1) for _ in range(self.size)]

    def mutate(self, parent, operator, random):
        return [x + random.gauss(0, self.sigma) for x in parent]

    def measure(self, candidate):
        return np.array([sum(x * x for x in candidate)])


class Crossing(Sphere):
    def crossover(self, parent, donor, random):
        return [random.choice(pair) for pair in zip(parent, donor, strict=True)]


class Fenced(Sphere):
    """Every seed is infeasible, and the best feasible value is 4."""

    constraints = ("x >= 2",)

    def measure(self, candidate):
        return {"x": candidate[0], "cost": sum(x * x for x in candidate)}

    def evaluate(self, candidate):
        return self.measure(candidate)["cost"]


class TwoWells(Sphere):
    objectives = {"near": "min", "far": "max"}  # noqa: RUF012

    def measure(self, candidate):
        return sum(x * x for x in candidate), -sum((x - 1) ** 2 for x in candidate)


def settings_of(store):
    return json.loads(store.runs["settings"].item())


def test_attributes_and_settings_tell_runs_apart_and_a_change_is_logged(db):
    given = {"variant": "b", "patience": 99, "entropy": 2**127 + 1}
    settings = settings_of(evstore.run(Sphere(0.001), db, draws=1, workers=1, settings=given))
    assert [settings[name] for name in ("sigma", "size", "variant", "entropy")] == [0.001, 3, "b", 2**127 + 1]
    assert (settings["patience"], settings["problem.patience"]) == (5, 99)
    with pytest.warns(UserWarning, match="sigma changed"):
        assert settings_of(evstore.resume(db, Sphere(0.3), draws=200, workers=1))["sigma"] == 0.3
    assert evstore.replay(db)


def test_attributes_of_any_kind_are_short_and_the_same_for_equal_problems():
    @dataclass(slots=True)
    class Tour:
        cities: object
        inner: object
        metric: object = abs
        dice: object = None
        _cache: object = None

        @property
        def slow(self):
            raise AssertionError

    first, same, other = (attributes_of(Tour(np.arange(n), Sphere(), dice=Random())) for n in (900, 900, 901))
    assert first == same != other
    assert first["inner"]["sigma"] == 0.3 and first["metric"] == "abs"
    assert first.keys() == {"cities", "inner", "metric"} and len(first["cities"]) < 30


def test_a_crossover_is_an_operator_with_a_donor(db):
    store = evstore.run(Crossing(), db, draws=300, workers=1)
    rows, contents = store.candidates.filter(origin="draw"), store.contents(range(400))
    assert rows["donor"].is_not_null().equals(rows["operator"] == "crossover")
    crossed = rows.filter(operator="crossover").select("id", "parent", "donor").rows()
    assert crossed
    for id, parent, donor in crossed:
        assert all(
            x in pair for x, *pair in zip(contents[id], contents[parent], contents[donor], strict=True)
        )


def test_a_search_finds_the_feasible_region_and_its_best_is_there(db):
    store = evstore.run(Fenced(), db, draws=3000, workers=1)
    rows = store.candidates
    assert rows["feasible"].equals(rows["x"] >= 2) and not rows.filter(origin="seed")["feasible"].any()
    assert rows.filter(~pl.col("feasible"))["loss"].count() == 0 and rows["gain"].abs().max() < 100
    assert store.content()[0] >= 2 and 4 <= store.runs["best_score"].item() < 4.3
    assert evstore.replay(db)


def test_the_front_of_a_driven_run_is_that_of_all_its_draws_across_a_resume(db):
    evstore.run(TwoWells(), db, draws=200, workers=1)
    store = evstore.resume(db, TwoWells(), draws=500, workers=1)
    values = store.candidates.sort("id").select("near", "far").to_numpy()
    undominated = np.flatnonzero(moocore.is_nondominated(values, maximise=[False, True]))
    assert set(store.sql("from front")["id"]) == set(undominated)
    assert store.runs["best"].item() in undominated
    assert evstore.replay(db)


def test_rounds_grow_with_the_run_but_stay_a_small_part_of_it(db):
    draws = evstore.run(Sphere(), db, draws=9000, workers=1).stats["draws"]
    assert draws[0] == 128 < draws[-1] <= draws.sum() / 16
