"""What a search by score tries next: new draws, the user's own candidate, and stacks of edits that won."""

from collections.abc import Sequence

from evstore.events.code import Assigned
from evstore.problems.code.editing.mutations import MUTATIONS
from evstore.problems.code.editing.prompts import COMBINE, EXPLORE
from evstore.problems.code.loops.asking import SOURCE, Search
from evstore.problems.code.loops.board import ScoreBoard, ScoreState
from evstore.problems.code.loops.drafting import USER
from evstore.problems.code.loops.ideas import ACTIVE
from evstore.problems.code.loops.pool import Pooled, favoured
from evstore.problems.code.task.definition import Settings
from evstore.rules.gate import STACK

_STALL_DRAWS = 16
_RIVALS, _STACKED = 3, 16


def draws_open(state: ScoreState) -> list[Assigned]:
    return [work.assigned for work in state.open.values() if work.assigned.lane is not None]


def has_stalled(state: ScoreState, settings: Settings) -> bool:
    """Whether a run with no budget should end. One with a list of ideas tries them all."""
    rounds = settings.patience * settings.check_rounds
    return settings.ideas_from != "list" and state.rounds_without_gain >= rounds


def calls_held(state: ScoreState) -> int:
    """Those that were made, and those that open draws may still make."""
    return state.calls + sum(one.attempts for one in draws_open(state) if one.operator not in MUTATIONS)


def untried(state: ScoreState) -> list[int]:
    """The numbers of the ideas that wait for a draw."""
    taken = {one.idea for one in draws_open(state)}
    return [idea.number for idea in state.ideas if idea.status == ACTIVE and idea.number not in taken]


def next_draw(
    search: Search, board: ScoreBoard, round: int, lane: int, operator: str, attempts: int, idea: int | None
) -> Assigned:
    state, pool = board.state, board.ranked
    luck, donor_luck, stall_luck = (
        search.seed(round, lane, role) / 2**31 for role in ("parent", "donor", "stall")
    )
    stall = state.draws_without_gain // _STALL_DRAWS
    kind = operator.rpartition(":")[2]
    parent = pool[0]
    if idea is None and stall >= 3 and stall_luck < 0.25 and operator not in MUTATIONS:
        parent = state.members[SOURCE] if stall_luck < 0.1 else pool[int(len(pool) * luck)]
    elif idea is None and (stall >= 2 or (_wanders(operator) and board.gate.noise is None)):
        parent = favoured(pool, luck)
    others = [member for member in pool if member.id != parent.id]
    donor = others[int(len(others) * donor_luck)] if others and kind in ("crossover", COMBINE) else None
    return Assigned(
        round=round,
        id=state.next_id,
        lane=lane,
        parent=parent.id,
        donor=donor.id if donor else None,
        operator=operator,
        idea=idea,
        attempts=attempts,
        told=len(state.history),
        # Half of the draws go on as before: a stall may only be bad luck.
        stall=stall if stall_luck < 0.5 else 0,
        others=_rivals(parent, others) if ":" in operator else None,
    )


def next_offer(search: Search, board: ScoreBoard, round: int) -> Assigned | None:
    state = board.state
    if state.offers >= len(search.own.offers):
        return None
    return Assigned(round=round, id=state.next_id, parent=state.pool[0], operator=USER, told=state.offers)


def unmerged(state: ScoreState, onto: Pooled) -> list[int]:
    """The edits that won somewhere, and that this program lacks."""
    held = set(onto.edits)
    return [id for id in state.winners if id not in held]


def next_stack(board: ScoreBoard, round: int) -> Assigned | None:
    """All waiting winners go onto the best together, unless they have failed together before."""
    state = board.state
    head = state.members[state.pool[0]]
    waiting = unmerged(state, head)
    if not waiting or any(work.assigned.operator == STACK for work in state.open.values()):
        return None
    alone = sorted((id for id in waiting if state.winners[id]), key=lambda id: -state.edits[id].gain)
    edits = alone[:1] or sorted(waiting)[:_STACKED]
    id = state.next_id + len(edits) - 1
    return Assigned(round=round, id=id, parent=head.id, operator=STACK, others=edits)


def _wanders(operator: str) -> bool:
    return operator in MUTATIONS or operator.endswith(f":{EXPLORE}")


def _rivals(parent: Pooled, others: Sequence[Pooled]) -> list[int]:
    """The best programs that hold some edit which the parent lacks."""
    return [member.id for member in others if not set(member.edits) <= set(parent.edits)][:_RIVALS]
