"""Runs ShinkaEvolve, SkyDiscover and GEPA on a small task of our own, against a scripted model on loopback.

    python -m tests.importers.evolvers SHINKA_PYTHON SKYDISCOVER_PYTHON GEPA_PYTHON

writes their fixtures anew, less paths, pickles and the tools' prompts.
"""

import json
import re
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.importers.peers import ADVICE, EVALUATOR, FIXTURES, KEY, PROGRAM, edit, run_program
from tests.models.server import ModelServer

MARKED = f"# EVOLVE-BLOCK-START\n{PROGRAM}# EVOLVE-BLOCK-END\n"
SHINKA_EVALUATOR = """import json, pathlib, runpy, sys

given = dict(zip(sys.argv[1::2], sys.argv[2::2]))
out = pathlib.Path(given["--results_dir"])
out.mkdir(parents=True, exist_ok=True)
try:
    miss = abs(runpy.run_path(given["--program_path"])["guess"](1.0) - 3.3)
    metrics, error = {"combined_score": -miss, "public": {"miss": miss}, "private": {"twice": 2 * miss}}, None
except TypeError as fault:
    metrics, error = {"combined_score": 0.0}, f"TypeError: {fault}"
(out / "metrics.json").write_text(json.dumps(metrics))
(out / "correct.json").write_text(json.dumps({"correct": error is None, "error": error}))
"""
SHINKA = """import sys
from shinka.core import EvolutionConfig, ShinkaEvolveRunner
from shinka.database import DatabaseConfig
from shinka.launch import LocalJobConfig

config = EvolutionConfig(
    llm_models=["local/scripted@" + sys.argv[1]], embedding_model=None, meta_rec_interval=None,
    llm_dynamic_selection=None, num_generations=13, patch_types=["diff"], patch_type_probs=[1.0],
    max_patch_resamples=1, results_dir="out",
)
ShinkaEvolveRunner(
    config, LocalJobConfig(eval_program_path="evaluate.py"), DatabaseConfig(num_islands=2),
    max_evaluation_jobs=1, max_proposal_jobs=1,
).run()
"""
GEPA = """import itertools, json, random
from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, optimize_anything

calls = itertools.count(1)


def model(prompt):
    return f"```\\nAnswer briefly.\\nMultiply by {random.Random(next(calls)).uniform(0, 4):.3f}\\n```"


def evaluate(candidate, example):
    miss = abs(float(candidate["prompt"].split()[-1]) - 3.3) * example
    return 1 / (1 + miss), {"miss": miss}


result = optimize_anything(
    {"prompt": "Answer briefly.\\nMultiply by 0.1"}, evaluator=evaluate, dataset=[1, 2, 3], valset=[4, 5],
    objective="Find the factor.",
    config=GEPAConfig(
        engine=EngineConfig(run_dir="out", max_metric_calls=70, parallel=False),
        reflection=ReflectionConfig(reflection_lm=model),
    ),
)
json.dump(result.to_dict(), open("out/result.json", "w"))
"""


def named_edit(request):
    return (
        f"<NAME>\nslope_{request.number}\n</NAME>\n<DESCRIPTION>\nTry slope number {request.number}.\n"
        f"</DESCRIPTION>\n<DIFF>\n{edit(request)}\n</DIFF>"
    )


def run_shinka(python, folder):
    (folder / "initial.py").write_text(MARKED)
    (folder / "evaluate.py").write_text(SHINKA_EVALUATOR)
    with ModelServer(named_edit) as server:
        run_program(python, ["-c", SHINKA, server.url], folder, server)
    return folder / "out"


def run_skydiscover(python, folder, search="topk"):
    (folder / "initial.py").write_text(PROGRAM)
    (folder / "evaluator.py").write_text(EVALUATOR)
    with ModelServer(edit) as server:
        model = {"name": "scripted", "api_base": server.url, "api_key": KEY}
        settings = {
            "checkpoint_interval": 10,
            "llm": {"api_base": server.url, "models": [model]},
            "evaluator": {"cascade_evaluation": False, "max_retries": 0},
        }
        (folder / "config.yaml").write_text(json.dumps(settings))
        words = f"initial.py evaluator.py --config config.yaml --output out --iterations 10 --search {search}"
        run_program(python, ["-m", "skydiscover.cli", *words.split()], folder, server)
    return folder / "out"


def run_gepa(python, folder):
    with ModelServer(edit) as server:
        run_program(python, ["-c", GEPA], folder, server)
    return folder / "out"


def keep(made, name, wanted):
    """A database is kept as the SQL that makes it, which is small and can be read."""
    shutil.rmtree(FIXTURES / name, ignore_errors=True)
    for path in (path for pattern in wanted for path in made.glob(pattern)):
        kept = FIXTURES / name / path.relative_to(made)
        if path.suffix == ".sqlite":
            kept, text = kept.with_suffix(".sql"), _dumped(path)
        elif path.parent.name == "programs":
            program = json.loads(path.read_text())
            for prompt in (program["prompts"] or {}).values():
                prompt.update(system="(system prompt)", user="(user prompt)")
            text = json.dumps(program | {"artifacts": {}})
        else:
            text = path.read_text()
        kept.parent.mkdir(parents=True, exist_ok=True)
        text = ADVICE.sub("", text.replace(str(made.parent), "task"))
        kept.write_text(re.sub(r'File \\?"/\S*/(?=skydiscover/|python3)', 'File "', text))


def _dumped(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute(
            "update programs set metadata = json_replace(metadata, '$.llm_result.msg', '(user prompt)',"
            " '$.llm_result.system_msg', '(system prompt)', '$.llm_result.new_msg_history', json('[]'))"
        )
        rows = (
            line for line in database.iterdump() if re.match(r'INSERT INTO "(programs|attempt_log)"', line)
        )
        tables = []
        for table in ("programs", "attempt_log"):
            columns = ", ".join(column[1] for column in database.execute(f"pragma table_info({table})"))
            tables.append(f"CREATE TABLE {table} ({columns});")
        return "\n".join([*tables, *rows]) + "\n"


if __name__ == "__main__":
    TOOLS = {
        "shinka": (
            run_shinka,
            [
                "*.sqlite",
                "gen_[0-4]/[mo]*.py",
                "gen_[0-4]/results/*.json",
                "gen_[0-4]/*.txt",
                "gen_[0-4]/attempts/*/*/*/metadata.json",
                "gen_9/results/c*",
            ],
        ),
        "skydiscover": (run_skydiscover, ["logs/*", "best/*", "checkpoints/**/*.json"]),
        "gepa": (run_gepa, ["run_log.*", "candidates.json", "result.json"]),
    }
    for (name, (run, wanted)), python in zip(TOOLS.items(), sys.argv[1:], strict=True):
        with tempfile.TemporaryDirectory() as scratch:
            keep(run(python, Path(scratch)), name, wanted)
