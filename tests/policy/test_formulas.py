"""Costs written as arithmetic on columns."""

import polars as pl
import pytest

import cutline
from cutline.errors import InputError
from tests.project import day

ROWS = pl.DataFrame(
    {
        "score": [0.1, 0.9],
        "label": [1, 0],
        "a": [6.0, 1.0],
        "b": [2.0, 1.0],
        "unit cost": [5.0, 1.0],
    }
).with_columns(**{"a - b": 100.0, "class": 7.0, "loss (EUR)": 11.0})


@pytest.mark.parametrize(
    ("text", "cost"),
    [
        ("a + 15", 21),
        ("a + b * 2", 10),
        ("(a + b) * 2", 16),
        ("a / b / 2", 1.5),
        ("-b + a", 4),
        (" 1e1*A", 60),
        ("min(a, 4) + max(b, .5)", 6),
        ("`unit cost` * class", 35),
        ("2 * 150", 300),
        ("a - b", 100),
        ("a-b+0", 4),
        ("loss (EUR)", 11),
    ],
)
def test_arithmetic_is_worked_out_unless_a_column_has_that_name(text, cost):
    assert cutline.analyze(ROWS, cost_fn=text, cost_fp=1).naive.cost == cost + 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a + * 2", "character 5, an operator or a value is missing: 'a + >>>* 2'"),
        ("(a + 2", "character 1, a bracket has no partner"),
        ("a ** 2", "character 3, ** is not allowed"),
        ("2 a", "'2 >>>a'"),
        ("a + amuont", "no column 'amuont', which the cost 'a + amuont' needs"),
        ("exp(a)", "character 1, use numbers, columns"),
        ("__import__('os').getcwd()", "character 12, ' is not allowed"),
        ("a); DROP TABLE runs; --", "character 3, ; is not allowed"),
        ("a" + " + a" * 100, "too long"),
    ],
)
def test_a_mistake_is_pointed_at(text, said):
    with pytest.raises(InputError) as error:
        cutline.analyze(ROWS, cost_fn=text, cost_fp=1)
    assert said in str(error.value)


@pytest.mark.parametrize("text", ["10 / a", "min(10 / a, 1e99) + a", "max(a - 1, -1)"])
def test_a_row_whose_cost_cannot_be_worked_out_is_set_aside(project, text):
    project.write("scores/a.csv", time=day(0), score=0.1, label=1, a=[2.0, 2.0, 2.0, 0.0, None])
    project.configure(cost_fn=text)
    assert project.run().rows_rejected == 2
    assert set(project.table("rejected")["reason"]) == {f"{text} is not a number of 0 or more"}


def test_the_arithmetic_can_change_after_its_file_is_gone(project):
    path = project.write("scores/a.csv", time=day(0), score=[0.1], label=1, amount=20)
    project.configure(cost_fn="amount + 15")
    project.run()
    path.unlink()
    project.configure(cost_fn="2 * amount")
    assert project.run().errors == []
    assert project.only_day()["cost"] == 40
