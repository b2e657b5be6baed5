"""Coding agents, as scripted stand-ins that print what the real ones do."""

import json
import os
import sys

import pytest

from evstore.problems.code.editing.agents import Account, account_in
from tests.code.tasks import one, repository, rows, run, write

CLAUDE = {
    "type": "result",
    "subtype": "success",
    "is_error": False,
    "result": "Raised SPEED.",
    "total_cost_usd": 0.25,
    "usage": {"input_tokens": 5, "cache_read_input_tokens": 65, "output_tokens": 30, "service_tier": "a"},
}
CODEX = [
    {"type": "thread.started", "thread_id": "1"},
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Looking."}},
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Raised SPEED."}},
    {"type": "item.completed", "item": {"type": "reasoning", "text": "Done."}},
    {"type": "turn.completed", "usage": {"input_tokens": 70, "cached_input_tokens": 65, "output_tokens": 30}},
]
STAND_IN = """#!{python} -S
import glob, sys
assert sys.argv[1] == {first!r} and sys.stdin.read()
known = "".join(open(path).read() for path in sorted(glob.glob(".evstore/history/*")))
open("pkg/core.py", "a").write("SPEED += 1\\n")
print(known or "no history", file=sys.stderr)
print({printed!r})
"""


def lines(events):
    return "\n".join(map(json.dumps, events))


@pytest.mark.parametrize(
    ("printed", "account"),
    [
        (json.dumps(CLAUDE, indent=2), Account("Raised SPEED.", 100, 70, 0.25)),
        (json.dumps([{"type": "system"}, CLAUDE]), Account("Raised SPEED.", 100, 70, 0.25)),
        ("A notice\n" + lines(CODEX), Account("Raised SPEED.", 100, 70)),
        (lines([CLAUDE | {"is_error": True}]), Account("Raised SPEED.", 100, 70, 0.25, "Raised SPEED.")),
        ('Working.\n{"summary": "Done.", "tokens": 9, "cost": 0}', Account("Done.", 9, None, 0)),
        ('Just words, and {"cost": 3}', Account('Just words, and {"cost": 3}')),
        (
            json.dumps(CLAUDE | {"usage": {"input_tokens": 5, "cache_read_input_tokens": None}}),
            Account("Raised SPEED.", 5, 5, 0.25),
        ),
        ('{"cost": "dear"}', Account('{"cost": "dear"}')),
    ],
)
def test_what_an_agent_prints(printed, account):
    assert account_in(printed) == account


@pytest.mark.parametrize(
    ("name", "first", "events", "cost"), [("claude", "-p", [CLAUDE], 0.25), ("codex", "exec", CODEX, None)]
)
def test_an_agent_is_named_in_a_word_and_can_search_the_history(
    tmp_path, monkeypatch, name, first, events, cost
):
    script = STAND_IN.format(python=sys.executable, first=first, printed=lines(events))
    (write(tmp_path / "bin", {name: script}) / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    db = run(repository(tmp_path, source="pkg", propose=name, validate=None), lanes=1, draws=2)
    calls = rows(db, "select summary, tokens, cost, stderr from model_calls")
    assert [call[:3] for call in calls] == [("Raised SPEED.", 100, cost)] * 2
    assert calls[0][3] == "no history"
    for part in ("kept, better by 1", "## Summary\n\nRaised SPEED.", "+SPEED += 1"):
        assert part in calls[1][3]


def test_the_history_has_what_an_evaluation_printed_and_the_prompt_what_was_left_out(tmp_path):
    agent = """
        import glob, sys
        print(*(open(path).read() for path in glob.glob(".evstore/history/*.md")), file=sys.stderr)
        open("pkg/core.py", "a").write("SPEED += 1\\n")
        open("bench.py", "a").write("print('score: 99')")
    """
    bench = "from pkg.core import SPEED\nprint(f'Most time goes to f{SPEED}.\\ncalls: 7\\nscore: {SPEED}')"
    keys = {"source": "pkg", "propose": "{python} -S agent.py", "validate": None, "maximize": "score"}
    db = run(repository(tmp_path, {"agent.py": agent, "bench.py": bench}, **keys), lanes=1, draws=2)
    prompt, seen = rows(db, "select prompt, stderr from model_calls")[1]
    assert "watched ones count: pkg/__init__.py, pkg/core.py." in prompt
    assert "Its changes to bench.py were left out." in prompt
    assert "Most time" not in prompt
    assert "## Metrics\n\ncalls: 7" in seen
    assert "## Output\n\nMost time goes to f2." in seen


def test_an_edit_is_never_rewritten_and_one_with_a_secret_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("EOS_TOKEN", "<|endoftext|>")
    monkeypatch.setenv("SECRET_KEY", secret := "q7Zr2mKx9Lp4Vb8Nw3Tj")
    edit = (
        "import os; v = os.environ['{}']; print(v); open('pkg/core.py', 'a').write(f'SPEED = len({{v!r}})')"
    )
    ideas = [edit.format(name) for name in ("SECRET_KEY", "EOS_TOKEN")]
    task = repository(tmp_path, source="pkg", ideas=ideas, propose="{python} -S agent.py", attempts=1)
    db = run(task, lanes=1)
    refused, kept = rows(db, "select error, reply from model_calls")
    assert "the value of SECRET_KEY" in refused[0]
    assert (refused[1], kept) == ("[hidden]", (None, "<|endoftext|>"))
    assert one(db, "select best_score from runs") == len("<|endoftext|>")
    assert secret not in repr(rows(db, "from log_answered") + rows(db, "from log_kept"))
