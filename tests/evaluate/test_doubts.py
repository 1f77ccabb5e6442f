"""Settings that name the wrong column never end in a healthy verdict."""

import polars as pl
import pytest

import cutline
from tests.project import simulated_days

ROWS, SCORE = simulated_days(10, 300), pl.col("score")


@pytest.mark.parametrize(
    ("columns", "diagnosis", "lead"),
    [
        ({"label": SCORE >= 0.1}, "check the label", "The labels equal"),
        ({"label": SCORE >= 0.0512345}, "check the label", "The labels equal"),
        ({"score": (SCORE >= 0.1).cast(int)}, "check the score", "Every score is 0 or 1"),
    ],
)
def test_a_decision_in_the_wrong_place_leads_the_verdict(project, columns, diagnosis, lead):
    file = project.write("scores/a.csv", ROWS.with_columns(**columns))
    project.configure(threshold=0.1)
    assert project.run(9).diagnosis == diagnosis
    assert project.verdict().splitlines()[3].strip().startswith(lead)
    assert str(cutline.analyze(file, cost_fn=10, cost_fp=1, threshold=0.1)).startswith(lead)


def test_a_confidence_gets_an_error_in_place_of_a_verdict(project):
    project.write("scores/a.csv", ROWS.with_columns(score=pl.max_horizontal(SCORE, 1 - SCORE)))
    status = project.run(9)
    assert "set predicted_label" in status.errors[0]
    assert (status.costs, [each.topic for each in status.incidents]) == (None, ["failed"])


@pytest.mark.parametrize(("gap", "word"), [(7, "week"), (30, "month")])
def test_weekly_and_monthly_models_speak_of_weeks_and_months(project, gap, word):
    project.write("scores/a.csv", simulated_days(range(0, 8 * gap, gap), 500))
    project.run(7 * gap)
    text = " ".join(project.verdict(details=True).split())
    assert f"over 8 settled {word}s" in text
    assert " day" not in text
