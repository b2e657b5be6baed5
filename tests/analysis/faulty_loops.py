"""Recorded loops, each with one fault that the audit should find, or else as its healthy twin."""

from random import Random


def chain(run, losses, operator="step", content=lambda number: None):
    """Each loss is a child of the best so far, and is admitted if it is better."""
    parent, best = run.draw(measures={"loss": losses[0]}, content=content(0)), losses[0]
    for number, loss in enumerate(losses[1:], 1):
        child = run.draw(parent, operator, {"loss": loss}, content(number))
        if loss is not None and loss < best:
            run.admit(child)
            parent, best = child, loss


def admitted_no_ops(run, faulty):
    parent = run.draw(measures={"loss": 100})
    for number in range(1, 60):
        parent, before = run.draw(parent, "step", {"loss": 100 - number // 2}), parent
        if faulty or parent.verdict == "changed":
            run.admit(parent)
        else:
            parent = before


def evaluated_no_op(run, faulty):
    seed = run.draw(measures={"loss": 2}, content="x = 1")
    comment = run.draw(seed, "edit", {"loss": 2}, "x = 1  # better")
    real = run.draw(seed, "edit", {"loss": 1.5}, "x = 2")
    run.score(comment if faulty else real, 0.5)


def plateau(run, faulty):
    chain(run, [100 - (n // 4 if faulty else n - n // 5) for n in range(61)], content=lambda n: [n])


def idle_favourite(run, faulty):
    parent, loss = run.draw(measures={"loss": 1000}), 1000
    for number in range(200):
        if (number % 10 == 9) != faulty:
            run.draw(parent, "shuffle", {"loss": loss + 1})
        else:
            run.admit(parent := run.draw(parent, "step", {"loss": (loss := loss - 1)}))


def rounding_errors(run, faulty):
    """An operator that only adds the loss up in another order gains nothing, even when no other does."""
    parent, loss = run.draw(measures={"loss": 1e3}, content=[-1]), 1e3
    for number in range(200):
        operator, gain = ("step", 1) if number < 40 else ("rotate", 2e-13 if faulty else 1)
        parent = run.draw(parent, operator, {"loss": (loss := loss - gain)}, [number])


def late_bloomer(run, faulty):
    """An operator that makes all the small gains of the second half is not idle."""
    parent, loss = run.draw(measures={"loss": 1e4}), 1e4
    for number in range(200):
        operator, gain = ("coarse", 50) if number < 100 else ("fine", -1 if faulty else 0.5)
        child = run.draw(parent, operator, {"loss": loss - gain})
        if gain > 0:
            parent, loss = child, loss - gain


def repeats(run, faulty):
    genes = [n if n % 2 == 0 or not faulty else 1 for n in range(41)]
    chain(run, [200 if gene == 1 else 100 - gene for gene in genes], content=lambda n: [genes[n]])


def proxy_drift(run, faulty):
    parent = run.draw(measures={"loss": 100})
    for number in range(1, 13):
        run.admit(parent := run.draw(parent, "step", {"loss": 100 * 0.8**number}))
        run.score(parent, 1 - 0.05 * (min(number, 3) if faulty else number))


def dead_stretch(run, faulty):
    last_gain = 20 if faulty else 80
    chain(run, [100 - n if n <= last_gain else 100 + n for n in range(101)])


def noisy_winner(run, faulty):
    dice, seed = Random(1), run.draw(measures={"loss": 2})
    child = run.draw(seed, "step", {"loss": 1})
    for noise in (dice.gauss(0, 1) for _ in range(5)):
        run.score(seed, 10 + noise)
        run.score(child, (9.9 if faulty else 5) + noise)


def zero_loss(run, faulty):
    chain(run, [0.5, 0.48, 0.47, 0.0, 0.45, 0.44] if faulty else [5, 4, 3, None, 2, 1, 0])


def zero_measure(run, faulty):
    parent = run.draw(measures={"loss": 50, "edge": 0.31, "violations": 2})
    for number in range(1, 20):
        edge = 0.3 - number / 1000 if number % 5 else 0.0 if faulty else None
        parent = run.draw(parent, "step", {"loss": 50 - number, "edge": edge, "violations": number % 4})


def zero_score(run, faulty):
    parent = run.draw(measures={"loss": 50})
    for number in range(1, 6):
        parent = run.draw(parent, "step", {"loss": 50 - number})
        run.score(parent, 0.4 - number / 100 if number != 3 else 0.0 if faulty else None)


def noisy_gains(run, faulty):
    """Each program is measured twice, and scores 1 apart."""
    parent, step = run.draw(measures={"loss": 100}, content=[0]), 0.1 if faulty else 5
    for number in range(1, 6):
        parent = run.draw(parent, "step", {"loss": 100 - step * number}, [number])
    run.draw(0, "again", {"loss": 101 - step * 4}, [4])


def crashes(run, faulty):
    chain(run, [None if n % (4 if faulty else 20) == 3 else 100 - n for n in range(41)])


def cycling(run, faulty):
    def program(n):
        return f"def f(x):\n    y = method_{n % 2 if faulty else n}(x)\n    return finish_{n}(y)\n"

    chain(run, range(100, 89, -1), content=program)


def parentless_repeats(run, faulty):
    for number in range(100):
        leaf = number % 10 if faulty else number
        run.draw(operator="sample", content={"leaf": leaf}, measures={"loss": 200 - leaf})


def parentless_plateau(run, faulty):
    for number in range(41):
        run.draw(operator="sample", content=[number], measures={"loss": 99 - number // (4 if faulty else 1)})


def parentless_idler(run, faulty):
    for number in range(100):
        idles = faulty and number % 2
        run.draw(operator="ab"[number % 2], measures={"loss": 500 + number if idles else 200 - number})


def converging(run, faulty):
    """Nearly all of its gain comes at once, as in an evolution strategy."""
    chain(run, [0.7**number for number in range(60)] + [1 + number for number in range(200 * faulty)])


LOOPS = {
    noisy_gains: ("within-noise", 5),
    crashes: ("crashes", 10),
    cycling: ("cycling", 9),
    parentless_repeats: ("repeats", 90),
    parentless_plateau: ("plateau", 30),
    parentless_idler: ("idle-favourite", 50),
    admitted_no_ops: ("paid-no-ops", 30),
    evaluated_no_op: ("paid-no-ops", 1),
    plateau: ("plateau", 45),
    idle_favourite: ("idle-favourite", 180),
    rounding_errors: ("idle-favourite", 160),
    late_bloomer: ("idle-favourite", 100),
    repeats: ("repeats", 19),
    proxy_drift: ("proxy-drift", 9),
    dead_stretch: ("dead-spend", 80),
    noisy_winner: ("lucky-pass", 1),
    zero_loss: ("suspect-zero", 1),
    zero_measure: ("suspect-zero", 3),
    zero_score: ("suspect-zero", 1),
}
"""For each, the finding and the draws that the fault costs."""
