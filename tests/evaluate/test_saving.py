"""The interval of the saving that settled advice promises, on simulated rows."""

import pytest

import cutline
from tests.worlds import COUNTRIES, World


@pytest.mark.parametrize("cuts", [{}, {"thresholds": {"country": {}}}], ids=["one", "by segment"])
def test_the_job_and_an_analysis_give_an_interval_that_holds_the_truth(project, cuts):
    world = COUNTRIES if cuts else World()
    rows = world.draw(4).with_columns(label="would")
    project.write("scores/a.parquet", rows)
    project.configure(threshold=0.4, **cuts)
    advice = project.run(3).recommended
    moved = advice.thresholds["country"] if cuts else advice.threshold
    true = world.truth(0.4)[0] - world.truth(moved)[0]
    assert not advice.provisional
    assert 0.7 * true < advice.saving_low < true < advice.saving_high < 1.3 * true
    assert "saving's 95% interval" not in project.verdict()
    assert "saving's 95% interval" in " ".join(project.verdict(details=True).split())

    result = cutline.analyze(rows, cost_fn=10, cost_fp=1, threshold=0.4, **cuts)
    ends = result.recommended.saving_low / 4, result.recommended.saving_high / 4
    assert ends == pytest.approx((advice.saving_low, advice.saving_high), rel=0.02)
    assert "saving's 95% interval" in str(result)
