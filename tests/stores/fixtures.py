"""The stores that releases wrote."""

import json
import lzma
from pathlib import Path

HERE = Path(__file__).parent
STORES = sorted(f"{path.parent.name}/{path.name.split('.')[0]}" for path in HERE.glob("format-*/*.duckdb.xz"))
FORMAT_1 = [name for name in STORES if name.startswith("format-1")]


def unpacked(name, folder):
    (db := folder / "run.duckdb").write_bytes(lzma.decompress((HERE / f"{name}.duckdb.xz").read_bytes()))
    return db


def kind_of(name):
    return name.partition("/")[2]


def is_driven(name):
    return kind_of(name) not in ("recorded", "two-objectives", "imported")


def noted(name, file):
    """What the release that wrote the store found in it."""
    return json.loads((HERE / name).with_name(f"{file}.json").read_text())[kind_of(name)]
