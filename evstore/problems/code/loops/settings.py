"""The settings that only the loops read. They sit beside the task's in a run's flat settings."""

from typing import Any

import msgspec

from evstore.errors import BadInput
from evstore.problems.code.options import CodeOptions
from evstore.problems.code.program import identity
from evstore.problems.code.task.definition import Task
from evstore.rules import gate, gate_games


class LoopSettings(msgspec.Struct, frozen=True, kw_only=True):
    lockstep: bool = True
    """Whether a round waits for all its draws, so that the number of workers changes nothing."""
    briefed: bool = True
    """Whether an agent's input lists earlier attempts. In games, a script gets only idea and feedback."""
    offers: tuple[str, ...] = ()
    """The identity of each program that the user has handed to the running search."""


def started(task: Task, options: CodeOptions) -> dict[str, Any]:
    """What a new run adds to the task's settings."""
    settings = task.settings
    if task.kind == "games":
        briefed = {"briefed": task.agent is not None or settings.ideas_from in ("model", "nowhere")}
        return briefed | ({"admission": gate_games.ADMISSION} if settings.games == "auto" else {})
    return {
        "admission": gate.ADMISSION,
        "lockstep": bool(options.lockstep) or settings.proposer == "mutation",
    }


def going_on(stored: dict[str, Any], task: Task, options: CodeOptions) -> dict[str, Any]:
    """What changes when a run is resumed or forked. With --from, `task.files` are the user's candidate."""
    changes: dict[str, Any] = {}
    if "admission" not in stored and task.kind == "scores":
        changes = {"admission": gate.ADMISSION, "lockstep": stored.get("proposer") == "mutation"}
    if "briefed" not in stored and task.kind == "games":
        changes = {"briefed": False}
    if new := _new_ideas(stored.get("ideas", ()), task.settings.ideas):
        if stored.get("proposer") == "mutation":
            raise BadInput(
                "This run has no `propose` or --model to read new ideas. Start a new run with one."
            )
        options.warn(
            f"The run takes {len(new)} more of the task's ideas. "
            "If its budget is spent, they wait until you resume with more --draws or --time."
        )
        changes["ideas"] = [*stored.get("ideas", ()), *new]
    if options.sources and identity(task.files) not in stored.get("offers", ()):
        changes["offers"] = [*stored.get("offers", ()), identity(task.files)]
    return changes


def _new_ideas(known: list[str], listed: tuple[str, ...]) -> list[str]:
    old = set(known)
    return [idea for idea in dict.fromkeys(listed) if idea not in old]
