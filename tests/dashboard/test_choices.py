"""What the text in What if's boxes is taken to mean."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from cutline.core.histogram import SUMS
from cutline.core.scale import Scale
from cutline.settings.policy import Costs, Policy, Terms
from cutline.text.units import Units
from cutline_dashboard.choices import Choices, Multiple, labels, read_choices
from tests.dashboard.test_pages import scope_of
from tests.project import Project, simulated_days

TERMS, UNITS = Terms(Policy(0.09), Costs("amount", 8.0, 0.0, 1.0)), Units("EUR")


def read(key, text, kind="probability"):
    return read_choices({key: text}, Scale(kind), TERMS, UNITS, rows_per_day=6000)


@pytest.mark.parametrize(
    ("key", "meaning", "spellings"),
    [
        ("cost_fn", Multiple(2, "amount"), "2x|2 X|x2|2\u00d7|2*amount|amount * 2|2 x Amount"),
        ("cost_fn", Multiple(0.5, "amount"), "0.5x|0,5x|amount/2"),
        ("cost_fn", Multiple(1, "amount"), "amount|1x"),
        ("cost_fn", 1000, "1,000|1000|1 000|1'000|1e3|$1,000|1,000 EUR|1,000.00"),
        ("cost_fp", 16, "2x|16"),
        ("cost_fp", 2.5, "2.5|2,5|2,50"),
        ("threshold", 0.04, "0.04|.04|0,04|0,040|4%|4 %"),
        ("capacity", 0.2, "1,200|1200|20%"),
        ("capacity", 1, "100%|9,000"),
    ],
)
def test_each_spelling_has_its_meaning(key, meaning, spellings):
    field = {"threshold": "threshold", "capacity": "max_flag_rate"}.get(key)
    expected = Choices(**{field: meaning}) if field else Choices({key: meaning})
    for text in spellings.split("|"):
        assert read(key, text) == replace(expected, rows_per_day=6000), text


@pytest.mark.parametrize(
    ("key", "spellings"),
    [
        ("cost_fn", "0|-3|0x|nan|inf|1e99|2*price|amount+15|amount/0|1.000|1,00,0|5%|2k|x"),
        ("cost_fp", "1|0.1x|amount"),
        ("threshold", "7|-0.1|120%|half|nan"),
        ("capacity", "0|0.05|120%|-5|lots"),
    ],
)
def test_what_is_unclear_is_refused_under_its_label(key, spellings):
    for text in spellings.split("|"):
        [problem] = read(key, text).problems
        assert problem.startswith(f"{labels(UNITS)[key]}: "), text


def test_a_percentage_is_a_cut_only_where_scores_are_shares():
    assert read("threshold", "5%", "percent").threshold == 5
    assert read("threshold", "5%", "rank").problems


def test_a_multiple_gives_the_histogram_of_the_multiplied_column(tmp_path):
    scopes = []
    for factor in (1, 3):
        project = Project(tmp_path / str(factor))
        amount = factor * (1.0 + pl.col("id") % 17)
        project.write("scores/a.parquet", simulated_days(2, 500).with_columns(amount=amount))
        project.configure(cost_fn="amount")
        project.run(1)
        scopes.append(scope_of(project))
    plain, tripled = scopes
    scaled = read("cost_fn", "3x").priced(plain.bins, plain.terms.costs)
    for name in SUMS:
        np.testing.assert_allclose(getattr(scaled, name), getattr(tripled.bins, name), err_msg=name)
