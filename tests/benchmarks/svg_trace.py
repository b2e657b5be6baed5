"""evstore with no seeds beside vtracer: 20 s for a drawn picture, 60 s for a photograph."""

from tests.benchmarks import svg_pictures
from tests.benchmarks.figures import SHARED, Figure
from tests.benchmarks.svg_trials import chosen, ratio, run_evstore, run_vtracer, scratch, warm


def measure(quick):
    targets = chosen(sorted(SHARED.glob("data/trace/*.png")))
    photos = [target for target in targets if target.name.startswith("photo")]
    drawn = [target for target in targets if target not in photos]
    yield from compared("drawn", drawn, 4 if quick else 20, {"mae": 0.5, "dssim": 0.5, "bytes": 1})
    yield from compared("photos", photos, 10 if quick else 60, {"mae": 1, "dssim": None, "bytes": 0.25})


def compared(kind, targets, seconds, limits):
    if not targets:
        return
    pairs, rows = [], []
    with scratch() as folder:
        warm(folder, targets[0])
        for target in targets:
            trial, peer = run_evstore(folder, target, "--time", seconds), run_vtracer(folder, target)
            pairs.append((trial, peer))
            for name in limits:
                ours, theirs = getattr(trial.result, name), getattr(peer, name)
                yield Figure(
                    f"{target.stem}: {name}, {ours:g} against {theirs:g}", [ratio(ours, theirs)], "x"
                )
            svg_pictures.side_by_side(target.stem, target, {"vtracer": peer, "evstore": trial.result})
            rows += svg_pictures.progress(target.stem, target, trial)
            rows += [(target.stem, "vtracer", at, peer.mae) for at in (0.0, trial.search_s)]
    svg_pictures.error_against_time(f"error-{kind}", rows)
    for name, limit in limits.items():
        ratios = [ratio(getattr(trial.result, name), getattr(peer, name)) for trial, peer in pairs]
        yield Figure(f"{kind}: {name} against vtracer", ratios, "x", at_most=limit, geometric=True)
    peak = max(trial.peak_bytes for trial, _ in pairs)
    yield Figure(f"{kind}: most memory, with workers", [peak / 1e6], "MB", at_most=1000)
