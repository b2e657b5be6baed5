"""The search by score on simulated tasks whose truth is known."""

import statistics

import pytest

from evstore.events import Drawn
from evstore.events.code import Assigned, Judged, Measured
from tests.loops.world import World, effects_of, search


@pytest.mark.parametrize("lockstep", [False, True])
@pytest.mark.parametrize("slots", [1, 8])
def test_without_noise_the_result_is_every_good_edit_and_no_other(slots, lockstep):
    effects = effects_of(1)
    ended = search(World(effects, noise=0), slots=slots, lockstep=lockstep)
    assert ended.on == {k for k, effect in enumerate(effects) if effect > 0}
    assert ended.proved.low == ended.proved.gain == pytest.approx(ended.gain)
    assert len(ended.live.prompts) == 100
    gated = [one.id for one in ended.events(Measured) if one.phase == "gate"]
    assert len(gated) == len(set(gated))


def test_under_noise_it_beats_keep_if_better_and_says_truly_by_how_much():
    runs = [search(World(effects_of(seed), drift=0.05, seed=seed)) for seed in range(2)]
    plain = [World(effects_of(seed % 2), drift=0.05, seed=seed) for seed in range(60)]
    kept = [(world, world.keep_if_better()) for world in plain]
    assert statistics.mean(run.gain for run in runs) > 1.4 * statistics.mean(w.truth(on) for w, on in kept)
    assert sum(run.false_keeps for run in runs) / 2 < 0.33 * statistics.mean(
        w.false_keeps(on) for w, on in kept
    )
    assert all(run.evaluations <= 500 and abs(run.proved.gain - run.gain) < 1.5 for run in runs)


def test_edits_that_only_help_together_stay_and_one_that_another_made_needless_goes():
    world = World([0, 1, 0, 0, 2, 3, 0], noise=0, pairs={(0, 3): 5, (4, 5): -2})
    ended = search(world, lanes=1)
    assert (ended.on, ended.proved.gain) == ({0, 1, 3, 5}, 9)
    assert ended.proved.pruned > 0


def test_without_noise_no_edit_of_the_result_is_dead_however_many_there_are():
    """The last edit does the work of the 12 before it. The first earns only beside one of those."""
    pairs = {(k, 13): -1 for k in range(1, 13)} | {(0, 1): 1, (1, 13): -2}
    ended = search(World([0] + [1] * 12 + [20], noise=0, pairs=pairs), lanes=1)
    assert (ended.on, ended.proved.gain) == ({13}, 20)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_of_two_winners_that_clash_the_better_is_kept_and_the_rest_add_up(noise):
    ended = search(World([2, 3, 1, 1.5], noise=noise, pairs={(0, 1): -20}), lockstep=True)
    assert ended.on == {1, 2, 3}
    assert len(ended.live.prompts) == 4


def test_pure_noise_ends_with_the_source():
    ended = [search(World([0.0] * 24, seed=seed)) for seed in range(4)]
    assert [(one.on, one.proved.gain) for one in ended] == [(set(), 0)] * 4


class UnluckyInTheProof(World):
    """In the proof, the source's first eight scores hide the gain."""

    proofs = 0

    def measure(self, on):
        if not on and self.evaluations[frozenset({0})] >= 2 and self.evaluations[frozenset()] >= 4:
            self.proofs += 1
        return super().measure(on) + 8 * (not on and 0 < self.proofs <= 8)


def test_a_proof_in_doubt_measures_on_before_it_gives_up_the_result():
    ended = search(UnluckyInTheProof([8.0]))
    assert (ended.on, ended.proved.evaluations) == ({0}, 32)


def test_a_prompt_never_gives_noise_as_an_effect():
    prompts = "".join(search(World([0.0] * 16)).live.prompts)
    assert "no effect that can be told from noise" in prompts
    assert "better by" not in prompts


def test_winners_that_were_waiting_when_the_search_stopped_are_in_the_result():
    ended = search(World([1.0] * 40, noise=0), slots=4, rounds=3)
    kept = [one.id for one in ended.events(Judged) if (one.phase, one.outcome) == ("fitness", "keep")]
    assert ended.state.open
    assert len(ended.on) == len(kept) >= 16


class Overfit(World):
    def holdout(self, on):
        return super().holdout(on) - 100 * (2 in on)


def test_a_result_that_the_holdout_refutes_gives_way_to_an_earlier_one():
    ended = search(Overfit([1, 1, 9], noise=0), lanes=1, holds_out=True)
    proved = ended.proved
    assert (ended.on, proved.rejected, proved.confirmed) == ({0, 1}, 3, True)
    assert (proved.score, proved.holdout_source_score, proved.holdout_score) == (102, 50, 52)
    assert "candidate 3 scores -39" in ended.live.warnings[0]
    assert "holdout" not in "".join(ended.live.prompts)


class NoisyOnceEdited(World):
    def measure(self, on):
        return super().measure(on) if on else 100


def test_noise_that_the_source_lacks_is_found_later():
    ended = search(NoisyOnceEdited([3.0] + [0.0] * 59))
    assert ended.state.evidence.noisy
    assert ended.proved.low < 3 < ended.proved.high


class Flaky(World):
    def measure(self, on):
        score = super().measure(on)
        return None if 1 in on and self.evaluations[frozenset(on)] > 1 else score


def test_a_best_that_fails_when_measured_afresh_is_not_the_result():
    ended = search(Flaky([1, 5], noise=0), lanes=1)
    assert (ended.on, ended.proved.rejected) == ({0}, 2)


def test_a_stalled_search_asks_for_another_tactic_then_restarts_and_then_ends():
    world = World([1.0] + [-1.0] * 400, noise=0)
    knobs = iter(range(401))
    ended = search(world, ideas_from="nowhere", ideas=(), choose=lambda: next(knobs))
    assert "different tactic" not in "".join(ended.live.prompts[:16])
    assert "different tactic" in "".join(ended.live.prompts[16:40])
    assert any(one.parent == 0 for one in ended.events(Assigned)[60:])
    assert len(ended.events(Assigned)) == len(ended.events(Drawn)) - 1 - len(closing(ended)) < 250


def closing(ended):
    return [one for one in ended.events(Drawn) if one.operator == "prune"]
