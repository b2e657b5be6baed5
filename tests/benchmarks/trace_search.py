"""Whether a search spoils a trace. The icons, their inputs and the error are those of `trace_icons`."""

from collections import defaultdict

import evstore
from tests.benchmarks.figures import Figure
from tests.benchmarks.svg_trials import ratio, scratch
from tests.benchmarks.trace_icons import error_of, icons_and_errors, inputs_of

DRAWS = 32_768


def measure(quick):
    icons, ratios = icons_and_errors()[0], defaultdict(list)
    with scratch() as folder:
        for name in sorted(icons)[:: 6 if quick else 2]:
            for kind, image in inputs_of(folder, name, icons[name]).items():
                with evstore.run(image, folder / f"{name}-{kind}.duckdb", draws=DRAWS) as store:
                    first, result = (error_of(icons[name], str(store.content(id))) for id in (0, None))
                ratios[kind].append(ratio(result, first))
    for kind, found in ratios.items():
        yield Figure(
            f"{kind}: of {len(found)}, results that are worse", [sum(r > 1 for r in found)], at_most=0
        )
        yield Figure(f"{kind}: error against the first trace", found, "x", geometric=True)
