"""A try starts without pandas, which Arrow would load. The arrays that avoid it are Arrow's own."""

import subprocess
import sys
from datetime import datetime

import pyarrow as pa
import pytest

from evstore.events.arrays import from_values, numbers_of
from tests.code.tasks import committed, repository, write

VALUES = [
    (pa.bool_(), [True, False] * 5),
    (pa.int32(), [0, -(2**31), 7]),
    (pa.int64(), [0, 2**63 - 1, -1]),
    (pa.float64(), [-0.0, float("inf"), 3]),
    (pa.timestamp("us"), [datetime(1970, 1, 1), datetime(2030, 5, 6, 7, 8, 9, 10)]),
    (pa.string(), ["", "café\0", "b"]),
    (pa.binary(), [b"", b"\xff"]),
    (pa.list_(pa.string()), [[], ["a", ""], ["b"]]),
    (pa.list_(pa.float64()), [[None, 1.5], []]),
]


@pytest.mark.parametrize(("kind", "values"), VALUES, ids=lambda value: str(value)[:12])
def test_arrays_are_those_that_arrow_makes(kind, values):
    for some in (values, [None, *values, None], values[:1], [None], []):
        from_values(some, kind).validate(full=True)
        assert from_values(some, kind).equals(pa.array(some, kind))
    if pa.types.is_primitive(kind):
        whole = pa.array(values, kind)
        for array in (whole[1:], whole[:0], pa.chunked_array([whole, whole[1:]])):
            assert numbers_of(array).tobytes() == array.to_numpy(zero_copy_only=False).tobytes()


def test_a_try_imports_no_pandas_and_says_what_the_parent_scores_now(tmp_path, cli, monkeypatch):
    """The machine drifts by 100 after `init`."""
    bench = f"""
        import os, sys, pkg.core
        drift = 100 * os.path.exists("{tmp_path}/late")
        print("score:", pkg.core.SPEED + drift + int(sys.argv[1]) % 97 / 1e5)
    """
    task = repository(tmp_path, {"bench.py": bench}, fitness="{python} -S bench.py {seed}", validate=None)
    monkeypatch.chdir(committed(task))
    cli("init")
    write(tmp_path, {"late": "", "task/pkg/core.py": "SPEED = 5"})
    call = "import sys; from evstore_cli.main import main; main(standalone_mode=False); print(*sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", call, "try", "-m", "faster"], text=True)
    assert "pandas" not in said.split()
    words = said.splitlines()[1].split()
    assert [round(float(word)) for word in words if word[0].isdigit()] == [105, 101]
