"""`evstore.run` with its defaults on cheap problems, beside a plain hill climber that makes as many draws.

The figure is CPU time: that of every thread and worker, with opening and closing the store.
"""

import os
import tempfile
import time
from pathlib import Path
from random import Random

import numpy as np

import evstore
from tests.benchmarks.figures import Figure


class Sphere:
    operators = ("one", "all")

    def __init__(self, sigma=0.1):
        self.sigma = sigma

    def seed(self, random):
        return [random.uniform(-5, 5) for _ in range(10)]

    def mutate(self, parent, operator, random):
        if operator == "all":
            return [x + random.gauss(0, self.sigma) for x in parent]
        parent[random.randrange(10)] += random.gauss(0, self.sigma)
        return parent

    def measure(self, candidate):
        return sum(x * x for x in candidate)


class ArraySphere(Sphere):
    operators = ("one",)

    def seed(self, random):
        return np.array(super().seed(random))

    def measure(self, candidate):
        return float(np.sum(candidate**2))


class Zeros:
    operators = ("flip",)

    def seed(self, random):
        return [random.randrange(2) for _ in range(100)]

    def mutate(self, parent, operator, random):
        parent[random.randrange(100)] ^= 1
        return parent

    def measure(self, candidate):
        return sum(candidate)


def climb(problem, draws):
    random = Random(0)
    head = problem.seed(random)
    loss = problem.measure(head)
    for _ in range(draws):
        child = problem.mutate(head.copy(), random.choice(problem.operators), random)
        if (measured := problem.measure(child)) <= loss:
            head, loss = child, measured


def cpu_s(job, *arguments, **keywords):
    began = time.process_time() + sum(os.times()[2:4])
    made = job(*arguments, **keywords)
    return time.process_time() + sum(os.times()[2:4]) - began, made


def measure(quick):
    with tempfile.TemporaryDirectory() as folder:
        evstore.run(Sphere(), Path(folder, "imports.duckdb"), draws=100).close()
        for problem in (Sphere(), ArraySphere(), Zeros()):
            for draws in (200_000,) if quick else (20_000, 200_000):
                ratios = []
                for _ in range(1 if quick else 3):
                    ours, store = cpu_s(evstore.run, problem, db := Path(folder, "run.duckdb"), draws=draws)
                    with store:
                        ratios.append(ours / cpu_s(climb, problem, store.runs["draws"].item())[0])
                    db.unlink()
                name = f"{type(problem).__name__}, {draws:,} draws: CPU"
                yield Figure(name, ratios, "x a plain loop's", at_most=5)
