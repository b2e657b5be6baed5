"""A DEAP loop. The lines marked `# +` are all that recording it adds."""

import random

from deap import algorithms, base, creator, tools

import evstore  # +

creator.create("Ones", base.Fitness, weights=(1.0,))
creator.create("Genome", list, fitness=creator.Ones)


def evolve(db, rate, seed):
    random.seed(seed)
    run = evstore.record(db, "onemax", seed, {"rate": rate}, higher_is_better=True)  # +
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=rate)
    offspring = [creator.Genome(random.choices((0, 1), k=60)) for _ in range(10)]
    for _ in range(10):
        for one in (one for one in offspring if not one.fitness.valid):
            one.fitness.values = (sum(one),)
            one.id = run.draw(getattr(one, "id", None), "vary", {"ones": sum(one)}, list(one)).id  # +
        chosen = tools.selTournament(offspring, len(offspring), tournsize=3)
        for one in chosen:
            run.admit(one.id)  # +
        offspring = algorithms.varAnd(chosen, toolbox, cxpb=0.5, mutpb=0.8)
    run.close()  # +
