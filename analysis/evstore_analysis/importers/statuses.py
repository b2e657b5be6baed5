"""The many words in which logs say that an attempt was kept, undone or broken."""

import re

from evstore_analysis.importers.roles import plain

KEEP, DISCARD, CRASH = OUTCOMES = ("keep", "discard", "crash")
_WORDS = {
    KEEP: r"keep|kept|baseline|accept(ed)?|improved|(new_)?best|promoted?",
    DISCARD: r"discard(ed)?|revert(ed)?|reject(ed)?|no_op|worse|regress(ed|ion)",
    CRASH: r"crash(ed)?|error|oom|out_of_memory|time(d_)?out|diverged"
    r"|(checks?_|tests?_|build_)?fail(ed|ure)?|invalid",
}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def outcome_of(status: str | None) -> str | None:
    """Our word for a status, going by its first word, as in `keep (simpler)`. Any other stays as it is."""
    said = plain(_COLOUR.sub("", status or ""))
    return next((ours for ours, words in _WORDS.items() if re.match(f"({words})(_|$)", said)), said or None)


def tells_of_failure(cell: str | None) -> bool:
    """Whether a cell that is meant for a number says why it does not, as in `OOM` or `error at step 9`."""
    return bool(re.search(f"(^|_)({_WORDS[CRASH]})(_|$)", plain(cell or "")))
