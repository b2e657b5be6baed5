"""Turns a model's reply into changed files. What is not clearly meant is refused, with the reason."""

import codecs
import re
from typing import NamedTuple

from evstore.models.replies import fenced_blocks, lines_of, prose, without_thinking
from evstore.problems.code.editing.blocks import confined, markers
from evstore.problems.code.editing.replies.hunks import Hunk, diff_hunks, is_diff, search_hunks, without_hunks
from evstore.problems.code.editing.replies.placing import patched
from evstore.problems.code.editing.replies.texts import BadReply, Texts, refuse_stand_ins
from evstore.problems.code.editing.replies.whole import Rewrite, rewritten
from evstore.problems.code.program import Files

__all__ = ["BadReply", "apply_reply", "summary_of"]

MAX_LINES = 100_000

_LEAD_IN = re.compile(
    r"\W*[\w./-]+\.\w+\W*|(sure|certainly|here|below)\b.{0,80}[:!]|#+ .{0,40}", re.IGNORECASE
)


class Applied(NamedTuple):
    files: Files
    """Those that the reply rewrites, in their own line ends, changed only inside any EVOLVE-BLOCKs."""
    left_out: tuple[str, ...]
    """What else it changed, in words."""


def apply_reply(files: Files, reply: str) -> Applied:
    """What `reply` makes of the watched `files`. Raises `BadReply` if that is not clear."""
    if reply.count("\n") > MAX_LINES:
        raise BadReply(f"The reply has more than {MAX_LINES:,} lines.")
    old = {path: lines_of(data.decode("utf-8-sig", "surrogateescape")) for path, data in files.items()}
    changed, left_out = {}, []
    for path, (lines, strayed) in _read(old, without_thinking(reply)).items():
        if markers(old[path]) and markers(lines) != markers(old[path]):
            raise BadReply(f"The EVOLVE-BLOCK markers of {path} were changed. Keep each of them as it is.")
        if confined(old[path], lines) != lines:
            raise BadReply(f"The edit to {path} is outside the EVOLVE-BLOCK markers. Edit only between them.")
        refuse_stand_ins(path, old[path], lines)
        changed[path] = files[path] if lines == old[path] else _encoded(lines, like=files[path])
        left_out += [f"{path} outside its EVOLVE-BLOCK markers"] if strayed else []
    return Applied(changed, tuple(left_out))


def summary_of(reply: str) -> str:
    """What the model says of its edit: the prose of its reply, less headings and lead-ins."""
    if reply.count("\n") > MAX_LINES:
        return ""
    lines = (line.strip() for line in prose(without_hunks(without_thinking(reply))))
    return " ".join(line for line in lines if line and not _LEAD_IN.fullmatch(line[:200]))


def _read(old: Texts, reply: str) -> dict[str, Rewrite]:
    if hunks := search_hunks(lines_of(reply), old):
        return _patched(old, hunks)
    blocks = [block for block in fenced_blocks(reply) if block.text.strip()]
    diffs = [block for block in blocks if is_diff(block.text, block.language)]
    others = [block for block in blocks if block not in diffs] if diffs else blocks
    if not blocks and is_diff(reply):
        return _patched(old, diff_hunks(reply, "", old, fenced=False))
    hunks = [hunk for block in diffs for hunk in diff_hunks(block.text, block.heading, old, fenced=True)]
    try:
        # A diff beside a whole file is often a sketch of it, and the file is what is meant.
        least = min(map(len, old.values()), default=0) * 3 // 4 if diffs else 0
        return rewritten(old, [b for b in others if b.text.count("\n") >= least], "" if blocks else reply)
    except BadReply:
        if not diffs:
            raise
    return _patched(old, hunks)


def _patched(old: Texts, hunks: list[Hunk]) -> dict[str, Rewrite]:
    return {path: Rewrite(lines) for path, lines in patched(old, hunks).items()}


def _encoded(lines: list[str], like: bytes) -> bytes:
    mark = codecs.BOM_UTF8 if like.startswith(codecs.BOM_UTF8) else b""
    line_end = "\r\n" if 2 * like.count(b"\r\n") > like.count(b"\n") else "\n"
    try:
        return mark + line_end.join(lines).encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise BadReply("The reply is not valid Unicode.") from None
