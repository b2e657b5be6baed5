"""What a walking search remembers between rounds, and how a round's events change it."""

from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from evstore.events import Admitted, Called, Drawn
from evstore.events.batch import Batch, filled


class Member(msgspec.Struct, frozen=True, kw_only=True):
    id: int
    family: int
    """The seed that opened its line in this epoch. Lanes are spread over families."""
    root: int
    measures: tuple[float, ...]
    loss: float
    size: int
    fingerprint: int | None
    score: float | None = None
    pace: float = 1.0
    """The share of its loss that its line won in its last round."""


class WalkState(msgspec.Struct, frozen=True, kw_only=True):
    next_id: int = 0
    epoch: int = -1
    age: int = 0
    """Rounds played in this epoch."""
    first_id: int = 0
    """Of this epoch."""
    pool: tuple[Member, ...] = ()
    best: Member | None = None
    checks: int = 0
    stale_checks: int = 0
    record: float | None = None
    """The best score seen, negated where higher is better, as are the two marks."""
    gain_mark: float | None = None
    """The record at the last check that counted as a gain."""
    epoch_mark: float | None = None
    """The record when this epoch opened."""
    called_ids: tuple[tuple[int, ...], ...] = ()
    outdated: bool = False
    """Its pool was measured by an earlier release, so the next epoch opens with that pool, measured again."""

    def members(self) -> dict[int, Member]:
        return {member.id: member for member in (*([self.best] if self.best else []), *self.pool)}


def ranked(members: Iterable[Member]) -> list[Member]:
    """Each family's leader by loss, then each one's second, and so on. Of equals, the newer comes first."""
    seen: Counter[int] = Counter()
    places = []
    for member in sorted(members, key=lambda member: (member.loss, -member.id)):
        places.append((seen[member.family], member))
        seen[member.family] += 1
    return [member for _, member in sorted(places, key=lambda place: place[0])]


def front(members: Iterable[Member], weights: Sequence[float], size: int) -> list[Member]:
    """Those that no other beats on every measure, lowest loss first."""
    found: list[Member] = []
    for member in sorted(members, key=lambda member: (member.loss, -member.id)):
        if not any(np.all(np.subtract(o.measures, member.measures) * weights <= 0) for o in found):
            found.append(member)
    return found[:size]


def newcomers(state: WalkState, events: Batch) -> tuple[list[Member], set[int]]:
    """The admitted seeds and the ends of walks in `events`, and the ids that have an admitted child."""
    if Admitted not in events:
        return [], set()
    drawn = events.table(Drawn)
    rows = events.table(Admitted)["id"].to_numpy() - state.next_id
    ids, parents = (filled(drawn[name], -1)[rows].tolist() for name in ("id", "parent"))
    origins = drawn["origin"].take(rows).to_pylist()
    parent_of = {
        id: parent for id, parent, origin in zip(ids, parents, origins, strict=True) if origin != "seed"
    }
    passed_on = set(parent_of.values())
    if "merge" in origins:
        passed_on.update(filled(drawn["donor"], -1)[rows[np.equal(origins, "merge")]].tolist())
    ends = [
        row for row, id in zip(rows.tolist(), ids, strict=True) if id not in parent_of or id not in passed_on
    ]
    columns = {name: drawn[name] for name in ("id", "parent", "measures", "loss", "size", "fingerprint")}

    known, called, found = state.members(), {call.id for call in events.events(Called)}, []
    for row in ({name: column[end].as_py() for name, column in columns.items()} for end in ends):
        if row["id"] not in parent_of:
            fresh = row["parent"] is None or row["id"] in called
            family, root = row["id"], row["id"] if fresh else known[row["parent"]].root
            pace = 1.0
        else:
            ancestor = row["id"]
            while ancestor not in known:
                ancestor = parent_of[ancestor]
            family, root = known[ancestor].family, known[ancestor].root
            pace = (known[ancestor].loss - row["loss"]) / (abs(known[ancestor].loss) or 1.0)
        known[row["id"]] = Member(
            id=row["id"],
            family=family,
            root=root,
            measures=tuple(row["measures"]),
            loss=row["loss"],
            size=row["size"],
            fingerprint=row["fingerprint"],
            pace=pace,
        )
        found.append(known[row["id"]])
    return found, set(parent_of.values())
