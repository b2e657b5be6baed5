"""Taking up a recorded run again, from its log."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evstore.errors import BadInput
from evstore.events import Admitted, Drawn, Named, Scored
from evstore.events.spec import Spec, canonical
from evstore.recording.recorded_run import RecordedRun
from evstore.replay.recorded import judge_logged
from evstore.rules.history import SEED
from evstore.rules.objectives import GOAL_KEY, Goal
from evstore.store.opening import open_reader


def earlier_spec(path: Path, name: str) -> Spec | None:
    """That of the run with this name, if the store has one."""
    if not (path.exists() and path.stat().st_size):
        return None
    with open_reader([path], _quiet) as log:
        spec = log.spec(name) if name in log.runs() else None
    if spec is not None and spec.kind != "recorded":
        raise BadInput(f"Run {name!r} was not made by evstore.record. Choose another name.")
    return spec


def check_same(name: str, earlier: Spec, random_seed: int | None, settings: Any, goal: Goal | None) -> None:
    """What is given again must be as it was, or two experiments would end up in one run."""
    was = {key: value for key, value in earlier.settings.items() if key != GOAL_KEY}
    differing = [] if settings is None else _differing(was, settings)
    if random_seed not in (None, earlier.random_seed):
        differing.append("random_seed")
    if goal is not None and (
        goal.settings().get(GOAL_KEY) != earlier.settings.get(GOAL_KEY)
        or goal.higher_is_better != earlier.higher_is_better
        or goal.names[0] not in (None, earlier.about.get("objective") or goal.names[0])
    ):
        differing.append("its objectives or constraints")
    if differing:
        raise BadInput(
            f"Cannot resume {name!r}: it began with other values for {', '.join(differing)}."
            " Pass those, or give this run a name of its own."
        )


def restore(path: Path, name: str, run: RecordedRun) -> None:
    """Bring `run`, which is empty, to the end of its log."""
    with open_reader([path], _quiet) as log:
        run.packer.restore([named.name for named in log.events(Named, name)])
        for drawn, judgement in judge_logged(run.history, log.table(Drawn, name)):
            is_draw, rounds = judgement.verdicts != SEED, drawn["round"].to_numpy()
            operators: pa.DictionaryArray = drawn["operator"].combine_chunks().dictionary_encode("encode")
            names = operators.dictionary.to_pylist()
            run.tally.extend(names, np.where(is_draw, operators.indices.to_numpy(), len(names)), rounds)
            run.count_in(is_draw, rounds)
        run.tally.admitted = dict.fromkeys(log.table(Admitted, name)["id"].to_pylist())
        run.checks = log.table(Scored, name).num_rows


def _differing(was: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return sorted(key for key in {*was, *now} if canonical(was.get(key)) != canonical(now.get(key)))


def _quiet(message: str) -> None:
    """That a killed recorder's calls are waiting is no news to one who resumes it."""
