"""The one compiled function that Python calls. All the rest is compiled into it and cached with it."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import njit

from evstore.problems.svg import operators
from evstore.problems.svg.drawing import layout, motions
from evstore.problems.svg.kernel import pixels as px
from evstore.problems.svg.kernel.composite import compose
from evstore.problems.svg.kernel.jit import OPTIONS
from evstore.problems.svg.kernel.lane import update, walk
from evstore.problems.svg.kernel.scene import Scene
from evstore.search import rules

UPDATE, WALK, PICTURE = range(3)


def _compile() -> Callable[[Scene, int, Any, Any], None]:
    # Numba notices a change to this file alone, but it keys its cache by the closure too.
    others = (Path(str(module.__file__)) for module in (layout, motions, operators, rules))
    sources = sorted([*Path(__file__).parent.rglob("*.py"), *others])
    version = sha256(b"".join(source.read_bytes() for source in sources)).digest()[0:7]
    stamp = int.from_bytes(version)

    def run(s: Scene, job: int, numbers: Any, listed: Any) -> None:
        s.version = stamp
        if job == UPDATE:
            update(s, numbers, listed)
        elif job == WALK:
            walk(s)
        else:
            for tile in range(s.columns * s.rows):
                compose(s, tile, 0)
                for c in range(4):
                    px.store(s.picture[tile, c], px.load(s.shown[c]))

    return njit(cache=True, **OPTIONS)(run)  # type: ignore[no-any-return]


run = _compile()
