"""Runs the real tools on small inputs of our own, against a scripted model on loopback.

    python -m tests.importers.peers OPENEVOLVE_PYTHON VECTRIFY_PYTHON

writes `fixtures/` anew, less paths and the tools' prompts. The tools are not deterministic, so the
tests work their expectations out from the files.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw

from tests.models.server import ModelServer

FIXTURES = Path(__file__).with_name("fixtures")
ADVICE = re.compile(r" For better .*")
"""The tools' own prose in their logs, which is not ours to keep."""
KEY = "sk-" + "notarealkey0" * 2
PROGRAM = """def guess(x):
    slope = 1.0  # as first written
    return slope * x
"""
EVALUATOR = """import runpy


def evaluate(path):
    miss = abs(runpy.run_path(path)["guess"](1.0) - 3.3)
    return {"combined_score": 1 / (1 + miss), "miss": miss}
"""
DRAWING = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" fill="#fff"/>'
    '<rect x="{}" y="5" width="14" height="12" fill="#b43"/>'
    '<circle cx="20" cy="22" r="{}" fill="#25c"/></svg>'
)


def edit(request):
    """In turn: two new slopes, a new comment, and now and then no edit or one that crashes."""
    line, slope, note = re.findall(r"^(    slope = (\S+)  # (.*))$", request.text, re.M)[-1]
    turn = request.number % 10
    if turn == 7:
        return "I would leave it as it is."
    if turn % 3 == 2:
        note = f"remark {request.number}"
    else:
        slope = "None" if turn == 9 else round(random.Random(request.number).uniform(0, 4), 3)
    return f"<<<<<<< SEARCH\n{line}\n=======\n    slope = {slope}  # {note}\n>>>>>>> REPLACE"


def run_openevolve(python, folder, iterations, *more, **config):
    (folder / "initial.py").write_text(PROGRAM)
    (folder / "evaluator.py").write_text(EVALUATOR)
    with ModelServer(edit) as server:
        settings = {
            "random_seed": 7,
            "checkpoint_interval": 10,
            "llm": {"api_base": server.url, "api_key": KEY, "models": [{"name": "scripted"}]},
            "database": {"num_islands": 2, "migration_interval": 5, "migration_rate": 0.2},
            "evaluator": {"cascade_evaluation": False, "parallel_evaluations": 1, "max_retries": 0},
        }
        (folder / "config.yaml").write_text(json.dumps(settings | config))
        words = f"initial.py evaluator.py --config config.yaml --output out --iterations {iterations}"
        run_program(Path(python).with_name("openevolve-run"), [*words.split(), *more], folder, server)
    return folder / "out"


def run_vectrify(python, folder, tasks):
    target = Image.new("RGB", (32, 32), "white")
    ImageDraw.Draw(target).rectangle((4, 4, 18, 16), "#c33")
    ImageDraw.Draw(target).ellipse((13, 15, 27, 29), "#36c")
    target.save(folder / "target.png")
    with ModelServer(
        lambda request: DRAWING.format(3 + request.number % 5, 4 + request.number % 3)
    ) as server:
        words = (
            "target.png -o out.svg --seeds 3 --llm-rate 0.3 --scorer simple --provider openai --no-dashboard"
            f" --workers 1 --pool-size 5 --no-save-raster --max-total-tasks {tasks} --max-wall-seconds 20"
        )
        run_program(Path(python).with_name("vectrify"), words.split(), folder, server)
    return folder / "out"


def run_program(program, words, folder, server):
    environment = {"PATH": os.environ["PATH"], "OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": server.url}
    subprocess.run([program, *words], cwd=folder, env=environment, check=True, capture_output=True)


def keep(made, name):
    shutil.rmtree(FIXTURES / name, ignore_errors=True)
    for path in (path for path in made.rglob("*") if path.is_file()):
        text = path.read_bytes().decode().replace(str(made.parent), "task")
        if path.parent.name == "programs":
            program = json.loads(text)
            for prompt in (program["prompts"] or {}).values():
                prompt.update(system="(system prompt)", user="(user prompt)")
            # An artifact is a traceback, with paths.
            text = json.dumps(program | {"artifacts_json": None})
        if path.suffix == ".log":
            text = re.sub(r'File "/\S*/(?=site-packages|python3)', 'File "', text)
            text = ADVICE.sub("", text)
        kept = FIXTURES / name / path.relative_to(made)
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(text.encode())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        keep(run_openevolve(sys.argv[1], Path(first), 24), "openevolve")
        keep(run_vectrify(sys.argv[2], Path(second), 30), "vectrify")
