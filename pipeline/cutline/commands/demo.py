"""Simulated input files and settings for three models, ending yesterday."""

import shutil
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from cutline.core.arrays import Floats, expit
from cutline.errors import UsageError

_DAYS = 120
_DRIFT_DAY = 102
_FIRST_LINE = "# Settings for the Cutline demo. All of its data is simulated.\n"
_SETTINGS = """
# A missed fraud costs its amount and a fee. Only chargebacks are reported, most within a month.
[models.card_fraud]
cost_fn = "amount + 10"
cost_fp = 9
threshold = 0.09
segments = ["country"]

[models.card_fraud.scores]
path = "card_fraud/scores/*.parquet"

[models.card_fraud.outcomes]
path = "card_fraud/chargebacks/*.csv"
time = "reported_at"
missing = "negative"
settle_days = 45

# Stable, and cut where it should be. An offer keeps 30% of those who would leave, and one customer
# in ten is held out at random to check that. Outcomes follow a week after the scores.
[models.churn]
cost_fn = 300
cost_fp = 18
prevents = 0.3
threshold = 0.2
thresholds.plan = { premium = 0.11 }  # they leave more often than their scores say
decision = { column = "action", flag = "offer" }

[models.churn.scores]
path = "churn/scores"

[models.churn.outcomes]
path = "churn/outcomes"
label = "churned"

# Left at the naive 0.5, with a second reading for doubtful cases. Outcomes are in the same file.
[models.screening]
cost_fn = 200
cost_fp = 10
review = { threshold = 0.3, cost = 2, catches = 0.9, capacity = 60 }

[models.screening.scores]
path = "screening/results.csv"
time = "date"

[models.screening.outcomes]
label = "diagnosis"
positive = "disease"
"""


def write_demo(folder: Path) -> Path:
    """Write the demo into a new or empty folder, or over an earlier demo. Returns its settings."""
    config = folder / "cutline.toml"
    ours = config.is_file() and config.read_text("utf-8", "replace") == _FIRST_LINE + _SETTINGS
    if folder.exists() and any(folder.iterdir()) and not ours:
        raise UsageError(
            f"{folder} holds files that are not the demo's, or settings you have edited. Name a "
            "new folder: cutline demo DIR"
        )
    for name in ("card_fraud", "churn", "screening", "cutline-data"):
        shutil.rmtree(folder / name, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    config.write_text(_FIRST_LINE + _SETTINGS, encoding="utf-8")
    rng = np.random.default_rng(7)
    first = datetime.now(UTC).date() - timedelta(_DAYS)
    _card_fraud(folder / "card_fraud", rng, first)
    _churn(folder / "churn", rng, first)
    _screening(folder / "screening", rng, first)
    return config


def _card_fraud(folder: Path, rng: np.random.Generator, first: date) -> None:
    """From ``_DRIFT_DAY`` on, fraud is more than twice as likely as the scores say.

    None of those days has settled, so only their early chargebacks can show it.
    """
    day, rows = _rows(rng, first, per_day=6000)
    log_odds = rng.normal(-4.0, 1.5, len(day))
    countries = rng.choice(["DE", "FR", "GB", "US"], len(day), p=[0.2, 0.15, 0.25, 0.4])
    rows = rows.with_columns(
        score=expit(log_odds).round(6),
        amount=rng.lognormal(4.1, 0.75, len(day)).round(2),
        country=countries,
    )
    _write_daily(rows, "time", folder / "scores", ".parquet")
    fraud = _happens(rng, log_odds + 0.85 * (day >= _DRIFT_DAY))
    delay = pl.duration(hours=pl.lit((24 * rng.lognormal(np.log(12), 0.7, len(day))).astype(int)))
    chargebacks = rows.select("id", reported_at=pl.col("time") + delay, label=1).filter(fraud)
    _write_daily(chargebacks, "reported_at", folder / "chargebacks", ".csv")


def _churn(folder: Path, rng: np.random.Generator, first: date) -> None:
    day, rows = _rows(rng, first, per_day=1500)
    log_odds = rng.normal(-2.2, 1.2, len(day))
    plans = rng.choice(["basic", "family", "premium"], len(day), p=[0.5, 0.2, 0.3])
    rows = rows.with_columns(score=expit(log_odds).round(4), plan=plans)
    offered = (rows["score"].to_numpy() >= np.where(plans == "premium", 0.11, 0.2)) & (
        rng.random(len(day)) >= 0.1
    )
    kept = pl.Series(offered & (rng.random(len(day)) < 0.3))
    logged = rows.with_columns(action=np.where(offered, "offer", "none"))
    _write_daily(logged, "time", folder / "scores", ".csv")
    outcomes = rows.select(
        "id",
        known=pl.col("time") + timedelta(7),
        churned=_happens(rng, log_odds + 0.7 * (plans == "premium")) & ~kept,
    )
    _write_daily(outcomes, "known", folder / "outcomes", ".csv")


def _screening(folder: Path, rng: np.random.Generator, first: date) -> None:
    """The scores are overconfident, so even the Bayes threshold is off."""
    day, rows = _rows(rng, first, per_day=400)
    log_odds = rng.normal(-3.6, 2.0, len(day))
    folder.mkdir()
    rows.select(
        date=pl.col("time").dt.date(),
        score=expit(log_odds).round(4),
        diagnosis=np.where(_happens(rng, 0.75 * log_odds - 0.6), "disease", "clear"),
    ).write_csv(folder / "results.csv")


def _rows(rng: np.random.Generator, first: date, *, per_day: int) -> tuple[Floats, pl.DataFrame]:
    """Each row's day number, and its id and time. Weekends are quieter."""
    weekend = (first.weekday() + np.arange(_DAYS)) % 7 >= 5
    day = np.repeat(np.arange(_DAYS), rng.poisson(per_day * np.where(weekend, 0.8, 1.08)))
    seconds = np.sort(day * 86_400 + rng.integers(0, 86_400, len(day)))
    time = (np.datetime64(first) + seconds.astype("timedelta64[s]")).astype("datetime64[ms]")
    return day.astype(float), pl.DataFrame({"id": np.arange(len(day)), "time": time})


def _happens(rng: np.random.Generator, log_odds: Floats) -> pl.Series:
    return pl.Series(rng.random(len(log_odds)) < expit(log_odds))


def _write_daily(rows: pl.DataFrame, time: str, folder: Path, suffix: str) -> None:
    """One file for each day up to yesterday."""
    folder.mkdir(parents=True)
    for (day,), part in rows.group_by(pl.col(time).dt.date().alias("day")):
        if day < datetime.now(UTC).date():
            path = folder / f"{day}{suffix}"
            if suffix == ".parquet":
                part.write_parquet(path)
            else:
                part.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
