"""A DEAP loop. The lines marked `# +` are all that recording it adds."""

import random

from deap import algorithms, base, creator, tools

import evstore  # +

creator.create("Ones", base.Fitness, weights=(1.0,))
creator.create("Genome", list, fitness=creator.Ones)


def evolve(db, rate, seed):
    random.seed(seed)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda genome: (sum(genome),))
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=rate)
    toolbox.register("select", tools.selTournament, tournsize=3)
    population = [creator.Genome(random.choices((0, 1), k=60)) for _ in range(10)]
    with evstore.record_deap(toolbox, db, random_seed=seed, settings={"rate": rate}):  # +
        algorithms.eaSimple(population, toolbox, cxpb=0.5, mutpb=0.8, ngen=12, verbose=False)
