import shutil
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"
NOTEBOOKS = sorted(path for path in FOLDER.glob("*.ipynb") if path.stem != "paper")


def test_the_notebooks_run(drawing, tmp_path):
    """They share a kernel, which is emptied between them, so that its imports are paid for once."""
    assert len(NOTEBOOKS) >= 4
    shutil.copy(drawing, tmp_path / "experiment.duckdb")
    whole = nbformat.v4.new_notebook()
    for path in NOTEBOOKS:
        whole.cells += [*nbformat.read(path, 4).cells, nbformat.v4.new_code_cell("%reset -f")]
    # DuckDB treats its progress bar differently in a notebook, and JSON is imported through DuckDB.
    (tmp_path / "rows.jsonl").write_text('{"id": 1, "loss": 2}')
    importing = "from evstore_analysis.importers import import_runs; import_runs('rows.jsonl')"
    whole.cells.append(nbformat.v4.new_code_cell(importing))
    NotebookClient(whole, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    kinds = {
        kind for cell in whole.cells for shown in cell.get("outputs", ()) for kind in shown.get("data", ())
    }
    assert {"text/html", "image/png"} <= kinds


def test_the_notebooks_are_saved_with_their_outputs_and_small():
    for path in FOLDER.glob("*.ipynb"):
        cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        assert all(cell.execution_count for cell in cells), "run `make notebooks`"
        assert path.stat().st_size < 400_000
