"""evstore after 10 s beside vectrify after 30 s, from the same seeds, each on two workers.

EVSTORE_VECTRIFY_PYTHON names an interpreter that has vectrify 0.1.2. Without it only evstore is measured.
Our rate counts only draws that changed a pixel, over the whole command's time. vectrify's counts every
trial render, over its search's time alone.
"""

from collections import defaultdict
from statistics import median

from tests.benchmarks import svg_pictures
from tests.benchmarks.figures import SHARED, Figure
from tests.benchmarks.svg_trials import chosen, judge, ratio, run_evstore, run_vectrify, scratch, warm

OUR_SECONDS, PEER_SECONDS = 10, 30


def measure(quick):
    cases = chosen(sorted(path.parent for path in SHARED.glob("data/refine/*/target.png")))
    if not cases:
        return
    trials, ratios, rows = [], defaultdict(list), []
    with scratch() as folder:
        warm(folder, cases[0] / "target.png", "--from", cases[0] / "seeds")
        for case in cases:
            target = case / "target.png"
            trial = run_evstore(folder, target, "--from", case / "seeds", "--time", OUR_SECONDS)
            trials.append(trial)
            yield Figure(f"{case.name}: mae", [trial.result.mae])
            yield Figure(f"{case.name}: dssim", [trial.result.dssim])
            yield Figure(f"{case.name}: size", [trial.result.bytes], "bytes")
            yield Figure(
                f"{case.name}: draws that changed a pixel", [trial.changed / trial.wall_s], "a second"
            )
            start = min(judge(target, seed).mae for seed in case.glob("seeds/*.svg"))
            rows += [(case.name, "evstore", 0.0, start), *svg_pictures.progress(case.name, target, trial)]

            runs = [run_vectrify(folder, case, PEER_SECONDS) for _ in range(1 if quick else 3)]
            if runs[0] is None:
                continue
            verdicts, rates = sorted((run[0] for run in runs), key=lambda v: v.mae), [run[1] for run in runs]
            middle = verdicts[len(verdicts) // 2]
            yield Figure(f"{case.name}: vectrify's mae", [verdict.mae for verdict in verdicts])
            yield Figure(f"{case.name}: vectrify's candidates", rates, "a second")
            ratios["rate"].append(trial.changed / trial.wall_s / median(rates))
            ratios["search rate"].append(trial.changed / trial.search_s / median(rates))
            ratios["mae"].append(ratio(trial.result.mae, middle.mae))
            ratios["dssim"].append(ratio(trial.result.dssim, median(verdict.dssim for verdict in verdicts)))
            rows += [(case.name, "vectrify", 0.0, start), (case.name, "vectrify", PEER_SECONDS, middle.mae)]
            svg_pictures.side_by_side(case.name, target, {"vectrify": middle, "evstore": trial.result})
        sizes = [trial.db.stat().st_size / trial.draws for trial in trials]
    svg_pictures.error_against_time("error-refine", rows)

    if ratios:
        yield Figure("rate against vectrify, whole command", ratios["rate"], "x", at_least=50, geometric=True)
        yield Figure("rate against vectrify, search alone", ratios["search rate"], "x", geometric=True)
        yield Figure("mae against vectrify", ratios["mae"], "x", at_most=1 / 5, geometric=True)
        yield Figure("dssim against vectrify", ratios["dssim"], "x", at_most=1 / 3, geometric=True)
    yield Figure("store", sizes, "bytes a draw", at_most=60, geometric=True)
    yield Figure("most memory, with workers", [max(t.peak_bytes for t in trials) / 1e6], "MB", at_most=1000)
    yield Figure("whole command", [trial.wall_s for trial in trials], "s")
