"""`evstore ui` on a run that is going: how soon an attempt shows, and how much the run is slowed."""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from random import Random

import evstore
from tests.benchmarks.figures import EVSTORE, Figure
from tests.benchmarks.figures import evstore as command
from tests.benchmarks.large import EXAMPLE
from tests.benchmarks.pages_browser import chromium, load_s, started, tab, ui

_SETTLING_S = 5
"""A run's speed is taken from then on, which leaves out the one-time cost of loading the page."""
_RECORDER = f"""
import random, sys, time, evstore
with evstore.record(sys.argv[1], "going") as run:
    parent = run.draw(measures=dict(loss=1.0))
    for seconds in ({_SETTLING_S}, float(sys.argv[2]) - {_SETTLING_S}):
        draws, until = 0, time.monotonic() + seconds
        while time.monotonic() < until:
            run.draw(parent, "step", dict(loss=sum(random.random() for _ in range(1000))))
            draws += 1
print(draws)
"""
_ROUNDS_A_SECOND = f"""
select (max(round) - min(round)) / (max(elapsed_s) - min(elapsed_s)) from log_folded
where elapsed_s > {_SETTLING_S}
"""


def delays_s(browser, db, count):
    """From a recorded draw to its line on the page, at uneven intervals."""
    dice = Random(1)
    with evstore.record(db, "going") as run:
        parent = run.draw(measures={"loss": 100})
        with ui(db) as address, tab(browser) as page:
            load_s(page, address("run", "run=going"))
            for step in range(count):
                page.wait_for_timeout(dice.uniform(0, 1000))
                began = time.perf_counter()
                parent = run.draw(parent, f"step {step}.", {"loss": 99 - step})
                page.wait_for_function(
                    "(text) => document.querySelector('#log').textContent.includes(text)",
                    arg=f"step {step}.",
                    polling=20,
                )
                yield time.perf_counter() - began


def rate(browser, db, words, is_watched):
    """The page is open before the run starts, goes to it once it is listed, and stays to its end."""
    evstore.record(db, "earlier").close()
    with ExitStack() as stack:
        if is_watched:
            address, page = stack.enter_context(ui(db)), stack.enter_context(tab(browser))
            load_s(page, address("run", "run=earlier"))
            load_s(page, address(""))
            page.wait_for_timeout(1500)
        with started(*words) as search:
            if is_watched:
                page.get_by_role("link", name="going", exact=True).click()
            said, _ = search.communicate()
    if said.strip().isdigit():
        return int(said)
    with evstore.open(db, run="going") as store:
        return store.sql(_ROUNDS_A_SECOND).item()


def slowing(browser, folder, name, words, repeats):
    shares = []
    for repeat in range(repeats):
        rates = {}
        # The order alternates, so that a drifting machine favours neither.
        for is_watched in (repeat % 2 == 0, repeat % 2 == 1):
            db = Path(tempfile.mkdtemp(dir=folder), "run.duckdb")
            rates[is_watched] = rate(browser, db, words(db), is_watched)
        shares.append(100 * (1 - rates[True] / rates[False]))
    return Figure(f"an open page slows {name} by", shares, "%", at_most=5)


def measure(quick):
    repeats, seconds = (1, 15) if quick else (2, 20)
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        delays = list(delays_s(browser, Path(folder, "delays.duckdb"), 4 if quick else 10))
        yield Figure("a new attempt shows after", delays, "s", at_most=2)
        # This compiles what a drawing needs, if that is still to do.
        command("run", *EXAMPLE, "--draws", 1, cwd=folder)
        searches = {
            "a drawing on every core": lambda db: (
                EVSTORE, "run", *EXAMPLE, "--db", db, "--name", "going", "--time", seconds
            ),
            "a recorded loop on one core": lambda db: (sys.executable, "-c", _RECORDER, db, seconds),
        }  # fmt: skip
        for name, words in searches.items():
            yield slowing(browser, folder, name, words, repeats)
