"""Every way into a store, each given made-up keys. The report and the live page show only what it holds."""

import json
import sys
import warnings
from hashlib import sha256

import pytest

import evstore
from evstore.events.base import table_name
from evstore.store.schema import TABLES
from tests.code.tasks import committed, write
from tests.models.server import ModelServer, says
from tests.toys import Bits

MARK = "Lk7Qz"
"""Each key begins with it."""
IN_ENVIRONMENT, IN_DOTENV, IN_ADDRESS, IN_COMMAND = (f"{MARK}{n}m2Xw9Tp4Vb8N" for n in range(4))
SHAPED = f"sk-proj-{MARK}4m2Xw9Tp4Vb8Nr5Y"
DOTENV = f"JUDGE_PASSWORD={IN_DOTENV}\n"
FITNESS = """
grep -q 'X = 1' p.py && { echo "{\\"score\\": 1, \\"note\\": \\"$SECRET_KEY\\"}"; exit; }
{ echo "no luck with $SECRET_KEY"; cut -d= -f2 "$(dirname "$0")/.env"; } >&2; exit 1
"""


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SECRET_KEY", IN_ENVIRONMENT)
    monkeypatch.setattr(sys, "orig_argv", ["python", "job.py", "--token", IN_COMMAND, f"--note={SHAPED}"])
    with warnings.catch_warnings(action="ignore"):
        yield


@pytest.fixture
def task(tmp_path):
    settings = 'source = "p.py"\nfitness = "sh {task}/f.sh"\nprotect = [".env"]\n'
    return write(
        tmp_path / "t", {"p.py": "X = 1\n", "f.sh": FITNESS, ".env": DOTENV, "evstore.toml": settings}
    )


def check_clean(db):
    """It returns all that the store holds, as text."""
    with evstore.open(db) as store:
        text = "".join(str(store.sql(f"from {table_name(kind)}").rows()) for kind in TABLES)
    assert "[hidden]" in text
    assert [text[max(0, at - 80) : at + 20] for at in [text.find(MARK)] if at >= 0] == []
    assert sha256(DOTENV.encode()).hexdigest()[:12] not in text
    return text


def test_a_search_with_a_model_and_its_prompts_and_report(task, tmp_path, cli):
    replies = ("```python\nX = 2\n```", f"Try {IN_ENVIRONMENT}.\n```python\nX = '{SHAPED}'\n```")
    with ModelServer(lambda request: says(replies[request.number % 2])) as server:
        address = f"{server.url}?code={IN_ADDRESS}"
        sys.orig_argv += ["--base-url", address]
        model = ("--model", "m", "--base-url", address, "--goal", f"Log in with {IN_ENVIRONMENT}.")
        said = cli("run", task, *model, "--draws", 3, "--lanes", 1, "--workers", 1).output
    assert "no luck with [hidden]" in check_clean("run.duckdb")
    cli("report", "run.duckdb", "-o", "r.html")
    for text in (said, (tmp_path / "r.html").read_text(), *(request.text for request in server.requests)):
        assert MARK not in text
    assert said.count("the value of SECRET_KEY") == 1


def test_an_agents_tries(task, monkeypatch, cli):
    monkeypatch.chdir(committed(write(task, {".gitignore": ".env\n"})))
    cli("init")
    outcomes = []
    for code in ("X = 2\n", f"X = '{IN_DOTENV}'\n"):
        write(task, {"p.py": code})
        outcomes.append(json.loads(cli("try", "-m", f"use {IN_DOTENV}", "--json").stdout)["outcome"])
    assert outcomes == ["crash", "refused"]
    check_clean("run.duckdb")


def test_a_recorded_run_with_its_attachments_and_labels(task):
    with evstore.record(name="job", settings={"llm": [{"header": f"Bearer {IN_ENVIRONMENT}"}]}) as run:
        seed = run.draw(measures={"loss": 1}, content={"prompt": [SHAPED]})
        run.draw(seed, "ask", {"loss": 0}, IN_ENVIRONMENT.encode(), edit=f"+{IN_ENVIRONMENT}")
        run.attach(task / ".env")
        run.attach(write(task, {"out.log": f"401 for {IN_DOTENV}"}) / "out.log")
    evstore.label("run.duckdb", "job", tags=[SHAPED], note=f"With {IN_ENVIRONMENT}.")
    check_clean("run.duckdb")


def test_a_problem_of_ones_own():
    problem = Bits()
    problem.client = {"api_key": IN_ADDRESS}
    evstore.run(problem, "run.duckdb", draws=8, workers=1, settings={"note": IN_ENVIRONMENT}).close()
    check_clean("run.duckdb")


def test_an_imported_table(tmp_path, cli):
    rows = (f"{n},{3 - n},{IN_ENVIRONMENT},{SHAPED},{IN_ADDRESS}\n" for n in range(3))
    (tmp_path / "log.csv").write_text("id,loss,description,operator,api_key\n" + "".join(rows))
    cli("import", "log.csv")
    check_clean("run.duckdb")
