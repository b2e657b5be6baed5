"""Small tasks for the tests, and ways to look at what a run did."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from textwrap import dedent
from threading import Event

import psutil

import evstore
from evstore.examples import FOLDER
from evstore.problems.code import kind
from evstore.problems.code.options import CodeOptions
from evstore.problems.code.program import Program, Source
from evstore.problems.code.running.outcomes import Job
from evstore.problems.code.running.rig import Rig

BOT, SCORE = FOLDER / "bot", FOLDER / "score"
EVSTORE = Path(sys.executable).with_name("evstore")

# `RESULTS` are a bot's games in turn: it Wins, Loses or Draws. The other lines are there to be edited.
SOURCE = '"""A bot."""\n\nRESULTS = "LLLLL"\n\nA = 0\n\nB = 0\n\nC = 0\n'

# Each idea is a line of Python. `feedback` is what came after it on stdin.
AGENT = """
import os, sys
idea, _, feedback = sys.stdin.read().partition("\\n")
feedback = feedback.strip()
task = os.path.dirname(__file__)
with open(f"{task}/proposals.log", "a") as log:
    log.write(repr((idea, feedback)) + "\\n")
tries = open(f"{task}/proposals.log").read().count(repr((idea, "")))

def write(data, path="bot/main.py", mode="w"):
    with open(path, mode) as file:
        file.write(data)

def add(line):
    write(line + "\\n", mode="a")

def change(old, new):
    write(open("bot/main.py").read().replace(old, new))

def results(pattern):
    change('"LLLLL"', repr(pattern))

exec(idea)
"""

GAME = """
import os, sys
with open(os.path.dirname(__file__) + "/games.log", "a") as log:
    log.write(sys.argv[3] + "\\n")
bot = {"SEED": int(sys.argv[3]), "TASK": os.path.dirname(__file__)}
exec(open(sys.argv[1] + "/bot/main.py", "rb").read(), bot)
winner = {"W": "candidate", "L": "parent", "D": "draw"}[bot["RESULTS"][bot["SEED"] % 5]]
print("some chatter")
print('{"winner": "%s"}' % winner)
"""

COUNTING_EVALUATOR = """
import runpy

def evaluate(path):
    with open("{task}/evaluations.log", "a") as log:
        log.write(repr(open(path).read()) + "\\n")
    return {"combined_score": runpy.run_path(path)["X"]}
"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return folder


def toml(**keys):
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None)


def game_task(folder, ideas, main=SOURCE, **keys):
    usual = {
        "source": "bot",
        "ideas": ideas,
        "propose": "{python} -S {task}/agent.py",
        "fitness": "{python} -S {task}/game.py {candidate} {parent} {seed}",
        "retry_wait_s": 0,
    }
    files = {"evstore.toml": toml(**usual | keys), "bot/main.py": main, "agent.py": AGENT, "game.py": GAME}
    return write(folder / "task", files)


def score_task(folder, program="X = 1\n", evaluator=COUNTING_EVALUATOR, **files):
    """`{task}` in the evaluator is the real folder, where a log outlives the evaluation."""
    evaluator = evaluator.replace("{task}", str(folder / "task"))
    others = {name.replace("_yaml", ".yaml"): text for name, text in files.items()}
    return write(folder / "task", {"initial_program.py": program, "evaluator.py": evaluator} | others)


def run(task, **options):
    """The path of a store beside the task, after a run in this process."""
    db = options.pop("db", task.parent / "run.duckdb")
    evstore.run(task, db, **{"workers": 2, "warn": lambda _: None} | options).close()
    return db


def rows(db, query):
    with evstore.open(db) as store:
        return store.sql(query).rows()


def one(db, query):
    ((value,),) = rows(db, query)
    return value


def log(task, name):
    path = task / f"{name}.log"
    return path.read_text().splitlines() if path.exists() else []


@contextmanager
def killed(*words, **environment):
    """Runs the real command, and ends it with `kill -9` when the block does."""
    env = os.environ | {name: str(value) for name, value in environment.items()}
    with subprocess.Popen([EVSTORE, *map(str, words)], env=env, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def wait_for(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return found


def living(pids):
    def lives(pid):
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(lives, pids))


def git(folder, *words):
    identity = ("-c", "user.name=A User", "-c", "user.email=user@example.org")
    done = subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def committed(folder):
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Begin")
    return folder


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def repository(folder, files=(), **keys):
    """The natural set-up: a package, its tests and a benchmark, with relative commands."""
    usual = {"fitness": "{python} -S bench.py", "validate": "{python} -S -m tests.test_speed"}
    base = {
        "evstore.toml": toml(**usual | keys),
        "pkg/__init__.py": "",
        "pkg/core.py": "SPEED = 1\n\n\n\nRIGHT = True\n\n\n\nMORE = 0\n",
        "tests/test_speed.py": "from pkg.core import RIGHT\nassert RIGHT, 'wrong answer'\n",
        "bench.py": "from pkg.core import MORE, SPEED\nprint('score:', SPEED + MORE)\n",
        "agent.py": "import sys\nexec(sys.stdin.readline())\n",
        ".gitignore": "build/\n/data/\n*.log\n",
    }
    return write(folder / "task", base | dict(files))


@contextmanager
def rig_for(task, **options):
    read = kind.read_task(CodeOptions(target=task, **{"warn": lambda _: None} | options))
    with closing(Rig(read, Source(read.files, read.settings.watched))) as rig:
        yield rig


def step(action, changes=(), **job):
    """One step of a rig, on the source with these files."""
    program = Program({path: text and text.encode() for path, text in dict(changes).items()})
    return action(Job(program, Program(), 0, **job), Event())
