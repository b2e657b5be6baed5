"""Small loops to record."""

from random import Random

import evstore

HOSTILE = """</script></title><script>window.hit=1</script><img src=x onerror="window.hit=1">{{7*7}}"""


def climb(db, seed, step, name="climb", **settings):
    """A sound hill climber, still gaining when it stops."""
    dice, point = Random(seed), [3.0] * 10
    with evstore.record(db, name, seed, {"step": step, **settings}) as run:
        parent, loss = run.draw(measures={"loss": 90.0}, content=point), 90.0
        for number in range(200):
            operator = dice.choice(["one", "all"])
            moved = [
                x + dice.gauss(0, step) * (operator == "all" or n == number % 10) for n, x in enumerate(point)
            ]
            error = sum(x * x for x in moved)
            child = run.draw(parent, operator, {"loss": error}, moved)
            if error < loss:
                run.admit(child)
                parent, point, loss = child, moved, error
            if number % 20 == 19:
                run.score(parent, loss**0.5)


def ending_at(db, loss, seed=None, name="run", settings=None, **options):
    with evstore.record(db, name, seed, settings, **options) as run:
        run.draw(run.draw(measures={"loss": 1000}), "jump", {"loss": loss})


def trade_off(db):
    """Two objectives and a third measure, all named like columns of the views. The front is 2, 3 and 4."""
    with evstore.record(db, "trade-off", objectives={"seconds": "min", "games": "max"}) as run:
        parent = None
        for seconds, games in ((5, 1), (6, 1), (4, 2), (7, 9), (2, 1)):
            parent = run.draw(parent, "step", {"seconds": seconds, "games": games, "outcome": 1})
    return db
