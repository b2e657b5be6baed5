"""Braces in a task's command: a placeholder that nothing fills in is refused, and all others are text."""

import pytest

from evstore.errors import BadInput
from evstore.problems.code.task.commands import split


@pytest.mark.parametrize(
    "command",
    ["claude -p {idea}", 'claude -p "{prompt}"', "a --in={file}", "a {dir}/b", ["claude", "{idea}"]],
)
def test_an_argument_that_nothing_fills_in_is_refused(command):
    with pytest.raises(BadInput, match=r"not filled in.*on stdin"):
        split(command, "propose", None)


@pytest.mark.parametrize(
    "command",
    [
        "awk '{print}' a",
        "jq '{score}'",
        ["jq", "{score}"],
        "sh -c 'echo ${HOME}'",
        "find -exec a {} +",
        "a HEAD^{tree}",
    ],
)
def test_the_braces_of_other_programs_are_text(command):
    assert any("{" in word for word in split(command, "fitness", None))
