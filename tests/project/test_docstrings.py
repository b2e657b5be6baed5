import doctest
import inspect
import re

import evstore
import evstore_analysis
from tests.project.docstrings import arguments, public


def test_every_public_name_explains_itself_and_its_arguments():
    lacking = [name for name, found in public() if not found.__doc__]
    lacking += [
        f"{name}({argument})"
        for name, found in public()
        if inspect.isfunction(found) and found.__doc__
        for argument in arguments(found)
        if not re.search(rf"\b{argument}(:|`|,.*:)", found.__doc__)
    ]
    assert lacking == []


def test_the_examples_give_what_they_show(tmp_path, monkeypatch):
    """In the order of the page, in one folder."""
    monkeypatch.chdir(tmp_path)
    runner, names = (
        doctest.DocTestRunner(optionflags=doctest.ELLIPSIS),
        {"evstore": evstore, "evstore_analysis": evstore_analysis},
    )
    for name, found in public():
        runner.run(doctest.DocTestParser().get_doctest(inspect.getdoc(found) or "", names, name, None, 0))
    assert runner.tries and not runner.failures
