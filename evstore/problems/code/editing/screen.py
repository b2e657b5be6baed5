"""Names a file by what it means, so that an edit of comments or layout is known to change nothing."""

from evstore.rules.fingerprints import NOT_PYTHON, examine, fingerprint, parse, verbatim

__all__ = ["NOT_PYTHON", "examine", "examine_file", "fingerprint", "parse", "verbatim"]


def examine_file(path: str, data: bytes, languages: bool) -> tuple[str, str | None]:
    """A file's fingerprint, and its syntax error if it is Python and has one."""
    return examine(data) if path.endswith(".py") else (verbatim(data), None)
