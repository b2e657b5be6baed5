"""Run the notebooks and save their outputs in them: python -m tests.project.notebooks [NAME]..."""

import sys
import tempfile

import nbformat
from nbclient import NotebookClient

from tests.project.snippets import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for path in (path for path in NOTEBOOKS if path.stem in sys.argv[1:] or not sys.argv[1:]):
            notebook = nbformat.read(path, 4)
            NotebookClient(notebook, resources={"metadata": {"path": folder}}, record_timing=False).execute()
            nbformat.write(notebook, path)
