"""What a model is told, in our words and in a user's templates."""

import pytest

from evstore.errors import BadInput
from evstore.problems.code.editing import prompts
from evstore.problems.code.editing.history import Attempt
from evstore.problems.code.editing.prompts.briefs import Brief, Rival
from evstore.problems.code.task import config
from evstore.problems.code.task.definition import Settings
from evstore.problems.code.task.forms import typed
from tests.code.tasks import write

FILES = {"p.py": b"X = 1\n" + b"pass\n" * 50}
KEPT = Attempt(1, "kept", summary="Cache it.", diff="-X = 0\n+X = 1\n", gain=2, low=1, high=3)


def told(settings=(), model="m", **brief):
    chosen = Settings(source="p.py", watch=(), proposer="model", **dict(settings))
    return prompts.for_model(chosen, Brief(operator=f"{model}:improve", score=5, **brief), FILES, "").text


def from_config(folder, text, templates=()):
    write(folder, {"c.yaml": text} | {f"own/{name}.txt": text for name, text in dict(templates).items()})
    values, warnings = config.read_values(folder / "c.yaml"), []
    settings = config.model_settings(
        typed(values, config.Config, folder), folder, ["a", "b"], warnings.append
    )
    return settings, [*warnings, *config.ignored(values)]


def test_an_effect_has_its_interval_and_noise_is_no_effect():
    noise = Attempt(2, "discarded", summary="Unroll it.", gain=0.123, low=-1, high=1, within_noise=True)
    text = told(attempts=[KEPT, noise], metric="seconds", higher_is_better=False)
    assert "Its seconds is 5, and lower is better." in text
    assert "kept, better by 2 (between 1 and 3)\nCache it." in text
    assert "no effect that can be told from noise\nUnroll it." in text
    assert "0.123" not in text


def test_close_scores_can_be_told_apart_and_an_unread_reply_is_no_verdict_on_its_idea():
    others = [Rival({"p.py": b"X = 2\n"}, 4.9999999)]
    text = told(attempts=[Attempt(1, "crash", summary="Sort it.")], others=others)
    assert "score 4.9999999" in text
    assert "not tried, as it gave no edit that could be applied\nSort it." in text


def test_a_long_history_keeps_to_the_budget_and_keeps_what_worked_and_what_is_recent():
    failures = [
        Attempt(n, "crash", summary=f"Idea {n}.", diff="+line\n" * 3000, output="at\n" * 3000 + "Boom")
        for n in range(2, 2000)
    ]
    rivals = [Rival({"p.py": b"Y = %d\n" % n * 600}, 4) for n in range(3)]
    text = told(attempts=[KEPT, *failures], others=rivals)
    assert len(text) < 5000 * 4
    for part in ("Cache it.", "Idea 1999.", "Boom", "Y = 0"):
        assert part in text


def test_another_program_is_shown_by_how_it_differs_and_lockstep_hides_its_metrics():
    others = [Rival({"p.py": FILES["p.py"].replace(b"1", b"2")}, 4, {"ms": 77})]
    assert "-X = 1\n+X = 2" in told(others=others)
    assert "ms: 77" in told(others=others)
    assert "77" not in told(others=others, measures={"ms": 77}, lockstep=True)


def test_the_unchanging_part_comes_first_and_each_stall_asks_for_another_tactic():
    texts = [told({"goal": "Be quick."}, attempts=[KEPT][:stall], stall=stall) for stall in range(4)]
    assert len(set(texts)) == 4
    assert ["stalled" in text for text in texts] == [False, True, True, True]
    (start,) = {text[: text.index("It scores")] for text in texts}
    assert "Be quick." in start
    assert FILES["p.py"].decode() in start


def test_a_users_templates_are_filled_in(tmp_path):
    templates = {
        "diff_user": "\ufeff{hello} {{x}}\r\n{metrics}\n{evolution_history}\n"
        "```{language}\n{current_program}\n```",
        "previous_attempt": "#{attempt_number}: {outcome}",
        "terse": "Be terse.",
        "evaluation": "",
    }
    yaml = "prompt: {template_dir: own, system_message: terse, template_variations: {hello: [Hi]}}"
    settings, warnings = from_config(tmp_path, yaml, templates)
    text = told(settings, attempts=[KEPT], measures={"ms": 77})
    assert text.startswith("Be terse.\n\nHi {x}\n- score: 5\n- ms: 77\n")
    assert "#1: kept\n```python\nX = 1\n" in text
    assert warnings == ["These templates are not used: evaluation.txt."]


@pytest.mark.parametrize("template", ["{current_programme}", "a { b", "{metrics.__class__}"])
def test_a_template_that_cannot_be_filled_in_is_refused(tmp_path, template):
    with pytest.raises(BadInput, match=r"diff_user\.txt"):
        from_config(tmp_path, "prompt: {template_dir: own}", {"diff_user": template})


def test_the_settings_of_a_model_that_is_not_called_are_named(tmp_path):
    _, warnings = from_config(
        tmp_path, "llm: {models: [{name: c, temperature: 0, max_tokens: 9}, {name: d}]}"
    )
    assert warnings == [
        "llm.models[c] is no --model of this run, so these are ignored: temperature, max_tokens."
    ]


def test_a_models_own_settings_are_used_and_the_rest_are_named(tmp_path):
    model = "{name: a, temperature: 0, system_message: Mine., weight: 2, api_base: 'http://x', api_key: k}"
    settings, warnings = from_config(tmp_path, f"llm: {{temperature: 1, top_p: 0.5, models: [{model}]}}")
    chosen = Settings(source="p.py", watch=(), proposer="model", **settings)
    assert [(one.temperature, one.top_p) for one in map(chosen.sampling_of, "ab")] == [(0, 0.5), (1, 0.5)]
    assert [told(settings, model).startswith("Mine.") for model in "ab"] == [True, False]
    assert warnings == [f"llm.models[a].{key}" for key in ("api_base", "weight", "api_key")]
