"""Every drawing that an editor or a model wrote, searched from a displaced and recoloured copy of itself."""

from evstore.errors import BadInput
from tests.benchmarks.figures import SHARED, Figure
from tests.benchmarks.svg_cases import make_case
from tests.benchmarks.svg_trials import chosen, judge, ratio, run_evstore, scratch

SIDE_PX = 384


def measure(quick):
    files = chosen(sorted([*SHARED.glob("data/svg/editors/*.svg"), *SHARED.glob("data/svg/model/*.svg")]))
    ratios, rates, malformed = {}, [], 0
    with scratch() as folder:
        for path in files[:: 8 if quick else 1]:
            try:
                target, seed = make_case(folder / path.stem, path.read_bytes(), SIDE_PX)
            except BadInput:
                malformed += 1
                continue
            trial = run_evstore(folder, target, "--from", seed, "--draws", 30_000)
            ratios[path.stem] = ratio(trial.result.mae, judge(target, seed).mae)
            rates.append(trial.draws / trial.search_s)
    if not ratios:
        return
    for name in sorted(ratios, key=ratios.get, reverse=True)[:8]:
        yield Figure(f"{name}: mae against its seed", [ratios[name]], "x")
    yield Figure(f"mae against the seed, {len(ratios)} files", list(ratios.values()), "x", geometric=True)
    yield Figure("files that did not improve", [sum(value >= 1 for value in ratios.values())], at_most=0)
    yield Figure("malformed files, left out", [malformed])
    yield Figure("draws", rates, "a second", geometric=True)
