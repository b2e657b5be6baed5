"""Each adapter on the problem that its library's documentation begins with, and on its other ways."""

import pickle
import random
from array import array
from multiprocessing.pool import ThreadPool
from operator import add, mul

import cma
import numpy as np
import optuna
import polars as pl
import pytest
from deap import algorithms, base, creator, gp, tools
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.nelder import NelderMead
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.core.mixed import MixedVariableGA
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.variable import Choice, Real
from pymoo.operators.crossover.ux import UX
from pymoo.operators.mutation.nom import NoMutation
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

import evstore
from evstore import record_cma, record_deap, record_optuna, record_pymoo

optuna.logging.set_verbosity(optuna.logging.ERROR)
creator.create("MostOnes", base.Fitness, weights=(1.0,))
creator.create("Bits", array, typecode="b", fitness=creator.MostOnes)
creator.create("ErrorAndSize", base.Fitness, weights=(-1.0, -1.0))
creator.create("Formula", gp.PrimitiveTree, fitness=creator.ErrorAndSize)
QUIET = {"seed": 3, "verbose": -9, "maxfevals": 400}


def best(store, measure):
    return store.candidates.filter(id=store.runs["best"].item())[measure].item()


def ones(bits):
    return (sum(bits),)


@pytest.mark.parametrize("in_pool", [False, True])
def test_deap_one_max(db, in_pool):
    random.seed(64)
    toolbox, fame = base.Toolbox(), tools.HallOfFame(1)
    toolbox.register("evaluate", ones)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.05)
    toolbox.register("select", tools.selTournament, tournsize=3)
    population = [creator.Bits(random.choices((0, 1), k=100)) for _ in range(50)]
    with ThreadPool(2) as pool:
        toolbox.register("map", pool.map if in_pool else map)
        before = dict(vars(toolbox))
        with record_deap(toolbox, db):
            _, log = algorithms.eaSimple(population, toolbox, 0.5, 0.2, 15, halloffame=fame, verbose=False)
            assert pickle.loads(pickle.dumps(toolbox.evaluate))([1, 1]) == (2,)
    assert vars(toolbox) == before
    store = evstore.open(db)
    assert store.stats["draws"].to_list() == log.select("nevals")
    assert (best(store, "fitness"), store.content()) == (fame[0].fitness.values[0], list(fame[0]))
    rows = store.candidates
    assert set(rows["operator"]) == {"initial", "cxTwoPoint", "mutFlipBit", "cxTwoPoint+mutFlipBit"}
    contents = store.contents(rows["id"])
    for id, parent, donor in rows.filter(operator="cxTwoPoint").select("id", "parent", "donor").rows():
        genes = zip(contents[id], contents[parent], contents[parent if donor is None else donor], strict=True)
        assert all(gene in options for gene, *options in genes)


def test_deap_trees_with_two_objectives_in_a_loop_of_ones_own(db):
    random.seed(1)
    parts, toolbox, fame = gp.PrimitiveSet("main", 1), base.Toolbox(), tools.ParetoFront()
    parts.addPrimitive(add, 2)
    parts.addPrimitive(mul, 2)
    toolbox.register("evaluate", lambda tree: (abs(gp.compile(tree, parts)(3) - 40), len(tree)))
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.decorate("mate", gp.staticLimit(len, 20))
    population = [creator.Formula(gp.genHalfAndHalf(parts, 1, 3)) for _ in range(20)]
    with record_deap(toolbox, db, objectives=["error", "nodes"]):
        for _ in range(4):
            for tree in population:
                tree.fitness.values = toolbox.evaluate(tree)
            fame.update(population)
            population = algorithms.varAnd(population, toolbox, 0.9, 0)
    store = evstore.open(db)
    assert set(map(tuple, store.sql("from front")["objectives"])) == {tree.fitness.values for tree in fame}
    assert store.runs["draws"].item() == 80 and store.content() in map(str, fame)


def test_pymoo_nsga2_on_zdt1(db):
    problem, seen = get_problem("zdt1"), []
    problem.callback = lambda _, out: seen.append(out["F"])
    with record_pymoo(problem, db):
        result = minimize(problem, NSGA2(pop_size=40), ("n_gen", 15), seed=1, save_history=True)
    store, values = evstore.open(db), np.concatenate(seen)
    assert store.runs.select("draws", "rounds", "random_seed").row(0) == (
        result.algorithm.evaluator.n_eval,
        15,
        1,
    )
    undominated = NonDominatedSorting().do(values, only_non_dominated_front=True)
    assert set(store.sql("from front")["id"]) == set(undominated)
    living = store.sql("select f1, f2 from candidates anti join log_evicted using (run, id) where admitted")
    assert sorted(living.rows()) == sorted(map(tuple, result.pop.get("F")))
    assert set(store.candidates.filter(pl.col("round") > 0)["operator"]) == {"SBX+PM"}
    assert np.array_equal(minimize(problem, NSGA2(pop_size=40), ("n_gen", 15), seed=1).F, result.F)
    assert evstore.replay(db)


def test_pymoo_children_have_their_parents_genes(db):
    problem = get_problem("sphere")
    with record_pymoo(problem, db):
        minimize(problem, GA(pop_size=10, crossover=UX(), mutation=NoMutation()), ("n_gen", 4), seed=1)
    store = evstore.open(db)
    contents = store.contents(range(40))
    for id, parent, donor in (
        store.candidates.filter(pl.col("round") > 0).select("id", "parent", "donor").rows()
    ):
        assert ((contents[id] == contents[parent]) | (contents[id] == contents[donor])).all()


class Mixed(ElementwiseProblem):
    def __init__(self):
        super().__init__(vars={"x": Real(bounds=(0, 1)), "way": Choice(options=["up", "down"])}, n_obj=1)

    def _evaluate(self, variables, out):
        out["F"] = variables["x"] * (1 if variables["way"] == "up" else -1)


@pytest.mark.parametrize(
    ("problem", "algorithm"),
    [
        (get_problem("g6"), GA(pop_size=60)),
        (get_problem("ackley"), DE(pop_size=12)),
        (get_problem("ackley"), PSO(pop_size=12)),
        (get_problem("sphere"), NelderMead()),
        (Mixed(), MixedVariableGA(pop_size=8)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_pymoo_best_and_count(db, problem, algorithm):
    with record_pymoo(problem, db):
        result = minimize(problem, algorithm, ("n_gen", 25 if problem.n_constr else 6), seed=1)
    store = evstore.open(db)
    assert (best(store, "loss"), store.runs["draws"].item()) == (
        result.F[0],
        result.algorithm.evaluator.n_eval,
    )


def test_pymoo_one_child_at_a_time(db):
    problem, directions = get_problem("zdt1"), np.linspace([0, 1], [1, 0], 10)
    with record_pymoo(problem, db):
        minimize(problem, MOEAD(directions, n_neighbors=4), ("n_gen", 4), seed=1)
    assert evstore.open(db).candidates.select(pl.len(), pl.col("parent").count()).row(0) == (40, 30)


def quadratic(trial):
    return (trial.suggest_float("x", -10, 10) - 2) ** 2


def test_optuna_quadratic(db):
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=1))
    study.optimize(quadratic, n_trials=3)
    with record_optuna(study, db):
        study.optimize(quadratic, n_trials=20)
        study.tell(trial := study.ask(), quadratic(trial))
        assert len(pickle.loads(pickle.dumps(study)).trials) == 24
    store = evstore.open(db)
    assert (best(store, "loss"), store.content()) == (study.best_value, study.best_params)
    assert store.charges.select("operator", "draws").rows() == [("TPESampler", 24)]


@pytest.mark.parametrize("always", [True, False])
def test_optuna_best_is_not_infeasible_pruned_or_failed(db, always):
    def objective(trial):
        x = trial.suggest_float("x", 0, 10)
        if trial.number % 5 == 0:
            trial.report(100, 1)
            raise optuna.TrialPruned if trial.number else ZeroDivisionError
        if always or (x > 5 and trial.number > 1):
            trial.set_constraint("cap", x - 5)
        return x if trial.number > 1 else 0

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(seed=1))
    with record_optuna(study, db):
        study.optimize(objective, n_trials=30, catch=ZeroDivisionError)
    store = evstore.open(db)
    assert (best(store, "trial"), store.runs["draws"].item()) == (study.best_trial.number, 30)
    assert study.best_value < 5


def test_optuna_front(db):
    sampler = optuna.samplers.NSGAIISampler(population_size=10, seed=1)
    study = optuna.create_study(directions=["minimize", "maximize"], sampler=sampler)
    with record_optuna(study, db):
        study.optimize(lambda trial: (quadratic(trial), trial.params["x"]), n_trials=40)
    assert set(evstore.open(db).sql("from front")["id"]) == {trial.number for trial in study.best_trials}


def test_cma_strategy_on_rosenbrock(db):
    strategy = cma.CMAEvolutionStrategy(8 * [0], 0.5, QUIET | {"bounds": [-1, 0.5]})
    with record_cma(strategy, db):
        strategy.optimize(cma.ff.rosen)
        assert pickle.loads(strategy.pickle_dumps()).countevals == strategy.countevals
    store, result = evstore.open(db), strategy.result
    assert store.runs.select("draws", "rounds", "random_seed").row(0) == (
        result.evaluations,
        result.iterations,
        3,
    )
    assert best(store, "loss") == result.fbest and np.allclose(store.content(), result.xbest)


def test_cma_fmin2_on_rosenbrock(db):
    with record_cma(cma.ff.rosen, db) as rosen:
        _, strategy = cma.fmin2(rosen, 8 * [0], 0.5, QUIET)
    store = evstore.open(db)
    assert (best(store, "loss"), store.runs["draws"].item()) == (strategy.result.fbest, strategy.countevals)


def test_cma_under_constraints_has_the_feasible_best_and_not_the_penalised_one(db, monkeypatch):
    monkeypatch.chdir(db.parent)  # pycma logs its penalties there
    options, limits = QUIET | {"maxfevals": 200}, lambda x: [1 - x[0]]
    with record_cma(cma.ff.sphere, db, name="function") as sphere:
        _, ended = cma.fmin_con2(sphere, 3 * [2], 0.5, constraints=limits, options=options)
    strategy = cma.CMAEvolutionStrategy(3 * [2], 0.5, options)
    fitness = cma.ConstrainedFitnessAL(cma.ff.sphere, limits)
    with record_cma(strategy, db, name="strategy"):
        strategy.optimize(fitness, callback=fitness.update)
    for name, own, found in (
        ("function", ended, ended.best_feasible),
        ("strategy", strategy, fitness.best_feas),
    ):
        store = evstore.open(db, run=name)
        assert (best(store, "loss"), store.runs["draws"].item()) == (found.f, own.countevals)
    with pytest.raises(evstore.BadInput, match="fmin_con2"), record_cma(cma.ff.sphere, db) as sphere:
        cma.fmin_con(sphere, 3 * [2], 0.5, g=limits, options=options)


def test_pymoo_gives_a_run_for_each_minimize_and_says_what_it_was(db):
    with record_pymoo(problem := get_problem("sphere"), db):
        ends = [
            minimize(problem, kind(pop_size=10), ("n_gen", 3), seed=n).F[0] for n, kind in enumerate((GA, DE))
        ]
    query = (
        "select settings ->> 'algorithm', random_seed, draws, min(loss) from runs join candidates using (run)"
    )
    rows = evstore.open(db).sql(f"{query} group by all order by random_seed").rows()
    assert rows == [("GA", 0, 30, ends[0]), ("DE", 1, 30, ends[1])]


def test_pymoo_by_ask_and_tell_is_the_run_that_minimize_makes(db):
    algorithm = NSGA2(pop_size=10).setup(problem := get_problem("zdt1"), termination=("n_gen", 4), seed=1)
    with record_pymoo(algorithm, db):
        while algorithm.has_next():
            algorithm.evaluator.eval(problem, asked := algorithm.ask())
            algorithm.tell(infills=asked)
    with record_pymoo(problem, db):
        minimize(problem, NSGA2(pop_size=10), ("n_gen", 4), seed=1)
    assert evstore.open(db).runs["digest"].n_unique() == 1


def test_an_adapter_says_when_it_saw_nothing_and_refuses_a_second_goal(db):
    with pytest.warns(UserWarning, match="Nothing was recorded"), record_pymoo(get_problem("sphere"), db):
        pass
    with pytest.raises(evstore.BadInput, match="leave out higher_is_better"):
        record_cma(cma.ff.rosen, db, higher_is_better=True)
