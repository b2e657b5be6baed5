"""How often the audit raises an alarm on real optimisers, run at their usual settings.

Each gets a budget of the size that its own examples give it, on a problem that suits it.
"""

import random
import tempfile
from functools import partial
from pathlib import Path

import cma
import numpy as np
import optuna
from deap import algorithms, base, benchmarks, creator, tools
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from scipy import optimize

import evstore
from evstore_analysis import audit
from tests.benchmarks.figures import Figure


def pycma(function, size, db, name, seed):
    strategy = cma.CMAEvolutionStrategy(size * [1], 0.5, {"seed": seed, "verbose": -9})
    with evstore.record_cma(strategy, db, name=name):
        strategy.optimize(function)


def pymoo(algorithm, problem, generations, db, name, seed):
    with evstore.record_pymoo(problem := get_problem(problem), db, name=name):
        minimize(problem, algorithm(), ("n_gen", generations), seed=seed)


def tuning(sampler, db, name, seed):
    def objective(trial):
        x, y = trial.suggest_float("x", -5, 5), trial.suggest_float("y", -5, 5)
        return 0.9 - (x - 1) ** 2 - 0.1 * (y + 2) ** 2 - 0.01 * abs(trial.suggest_int("depth", 1, 12) - 7)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=sampler(seed=seed))
    with evstore.record_optuna(study, db, name=name):
        study.optimize(objective, n_trials=100)


def deap(is_binary, db, name, seed):
    """OneMax as in DEAP's first example, or a real-valued sphere."""
    random.seed(seed)
    if not hasattr(creator, "Audited"):
        creator.create("Rising", base.Fitness, weights=(1.0,))
        creator.create("Audited", list, fitness=creator.Rising)
    toolbox = base.Toolbox()
    toolbox.register("select", tools.selTournament, tournsize=3)
    if is_binary:
        population = [creator.Audited(random.choices((0, 1), k=100)) for _ in range(300)]
        toolbox.register("evaluate", lambda genes: (sum(genes),))
        toolbox.register("mate", tools.cxTwoPoint)
        toolbox.register("mutate", tools.mutFlipBit, indpb=0.05)
    else:
        population = [creator.Audited(random.uniform(-5, 5) for _ in range(10)) for _ in range(100)]
        toolbox.register("evaluate", lambda genes: (-benchmarks.sphere(genes)[0],))
        toolbox.register("mate", tools.cxBlend, alpha=0.5)
        toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.3, indpb=0.2)
    with evstore.record_deap(toolbox, db, name=name):
        algorithms.eaSimple(population, toolbox, cxpb=0.5, mutpb=0.2, ngen=40, verbose=False)


def scipy(method, db, name, seed):
    with evstore.record(db, name, seed) as run:

        def objective(x):
            run.draw(operator=method, content=x, measures={"loss": (loss := optimize.rosen(x) - 300)})
            return loss

        if method == "evolution":
            optimize.differential_evolution(objective, [(-2, 2)] * 4, rng=seed, tol=1e-7, polish=False)
        else:
            optimize.minimize(objective, np.random.default_rng(seed).uniform(-2, 2, 4), method=method)


OPTIMISERS = {
    "cma-sphere-offset": partial(pycma, lambda x: cma.ff.sphere(x) + 79.48, 10),
    "cma-rosenbrock": partial(pycma, cma.ff.rosen, 6),
    "cma-rastrigin": partial(pycma, cma.ff.rastrigin, 6),
    "ga-constrained": partial(pymoo, GA, "g1", 30),
    "de-ackley": partial(pymoo, DE, "ackley", 30),
    "pso-rastrigin": partial(pymoo, PSO, "rastrigin", 60),
    "nsga2-zdt1": partial(pymoo, NSGA2, "zdt1", 30),
    "nsga2-constrained": partial(pymoo, NSGA2, "bnh", 20),
    "tpe": partial(tuning, optuna.samplers.TPESampler),
    "random-search": partial(tuning, optuna.samplers.RandomSampler),
    "deap-onemax": partial(deap, True),
    "deap-sphere": partial(deap, False),
    "scipy-evolution": partial(scipy, "evolution"),
    "nelder-mead": partial(scipy, "Nelder-Mead"),
}


def record(db, seeds):
    for name, optimiser in OPTIMISERS.items():
        for seed in seeds:
            optimiser(db, f"{name}-{seed}", seed)


def measure(quick):
    with tempfile.TemporaryDirectory() as scratch:
        record(db := Path(scratch, "run.duckdb"), [1] if quick else range(1, 6))
        with evstore.open(db) as store:
            found = audit(store)
    share = 100 * len({case.run for case in found}) / len(found.runs)
    yield Figure(f"of {len(found.runs)} healthy runs, those with a finding", [share], "%", at_most=5)
