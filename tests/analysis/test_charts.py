import pytest
import vl_convert
from altair.utils.schemapi import debug_mode
from PIL import Image

import evstore
from evstore_analysis import charts, compare

OF_A_STORE = [
    charts.error_curve, charts.evaluator_curve, charts.operator_weights, charts.draw_fates,
    charts.attempt_points, charts.lineage_tree,
    charts.operator_gains, charts.match_results, lambda store: charts.group_spread(compare(store)),
    lambda store: charts.group_curves(store, compare(store)),
]  # fmt: skip


@debug_mode(False)
def test_every_chart_draws_for_every_kind_of_run(any_kind):
    with evstore.open(any_kind) as store:
        for chart in (make(store).to_dict() for make in OF_A_STORE):
            assert chart["title"]["text"] in vl_convert.vegalite_to_svg(chart)


def test_charts_hold_what_the_views_say(drawing):
    with evstore.open(drawing, run="after") as store:
        assert charts.error_curve(store).data["value"][-1] == store.stats["best_loss"].min()
        assert charts.evaluator_curve(store).data["value"].min() == store.evaluations["score"].min()
        assert charts.draw_fates(store).data["draws"].sum() == store.runs["draws"].item()
        assert set(charts.operator_weights(store).data["operator"]) == set(store.policy["operator"])


def test_a_rising_objective_rises(scores):
    with evstore.open(scores) as store:
        values = charts.error_curve(store).data["value"]
        assert values.is_sorted()
        assert values[-1] == store.runs["best_score"].item()


def test_a_chart_is_saved_as_png_or_svg(recorded, tmp_path):
    with evstore.open(recorded) as store:
        chart = charts.draw_fates(store)
    chart.save(tmp_path / "fates.png")
    chart.save(tmp_path / "fates.svg")
    with Image.open(tmp_path / "fates.png") as image:
        assert (0x23, 0x96, 0x6B) in {colour for _, colour in image.convert("RGB").getcolors(10**6)}
    assert "What became of the draws" in (tmp_path / "fates.svg").read_text()


def test_an_unknown_run_is_refused(recorded):
    with evstore.open(recorded) as store, pytest.raises(evstore.BadInput, match="climb"):
        charts.error_curve(store, "clim")
