"""The same simulated rows in the layouts that tools write, and what a user would answer."""

import json
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from polars import col, lit

POSITIVE, SCORE = col("y") == 1, col("p")
DECIDED = (SCORE >= 0.5).cast(int)
CONFIDENCE = pl.max_horizontal(SCORE, 1 - SCORE).round(4)
POINTS = (100 * SCORE).floor().cast(int)
DAY, LATER = col("t").dt.date(), col("t") + timedelta(2)


def simulate(seed, rows=600):
    """``p`` is a calibrated score for ``y``. The features are related to both, or to neither."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(-1.5, 1.5, rows)
    p = (1 / (1 + np.exp(-risk))).round(4)
    seconds = np.sort(rng.integers(0, 12 * 86_400, rows))
    return pl.DataFrame(
        {
            "n": np.arange(1, rows + 1),
            "t": [datetime(2026, 3, 1) + timedelta(seconds=int(each)) for each in seconds],
            "p": np.where(p == 0.5, 0.5001, p),
            "y": (rng.random(rows) < p).astype(int),
            "share": (1 / (1 + np.exp(-risk / 2 - rng.normal(0, 1, rows)))).round(3),
            "trait": (risk + rng.normal(0, 1.5, rows) > 0).astype(int),
            "noise": rng.random(rows).round(3),
            "coin": rng.integers(0, 2, rows),
            "cents": rng.integers(100, 90_000, rows),
            "long_ago": np.datetime64("1950-01-01") + rng.integers(0, 20_000, rows).astype("m8[D]"),
        }
    )


def either(condition, yes, no):
    return pl.when(condition).then(lit(yes)).otherwise(lit(no))


def text(*parts):
    return pl.concat_str(lit(part) if isinstance(part, str) else part for part in parts)


def table(*more, keep=True, **columns):
    """A file's rows, made from the simulated ones."""
    return lambda rows: rows.filter(keep).select(*more, **columns)


def plain(**columns):
    return table(id="n", date=DAY, **columns)


def two_versions(**columns):
    return lambda rows: pl.concat(
        rows.with_columns(version=lit(name), p=score).select(**columns)
        for name, score in (("v1", SCORE), ("v2", col("share")))
    )


def by_class(rows):
    """BigQuery ML lists the likelier class first."""
    for n, t, p, y in rows.select("n", "t", "p", "y").rows():
        both = [{"label": 1, "prob": p}, {"label": 0, "prob": round(1 - p, 4)}]
        both.sort(key=lambda each: -each["prob"])
        guess = {"predicted_churned": both[0]["label"], "predicted_churned_probs": both}
        yield guess | {"id": n, "ts": f"{t} UTC", "churned": y}


@dataclass(frozen=True)
class Case:
    """``asks`` has the only options that may be asked for, with the true answers."""

    files: dict
    asks: dict = field(default_factory=dict)
    threshold: float = 0.5

    def write(self, project, rows):
        for name, make in self.files.items():
            made = make(rows)
            if not name.endswith((".csv", ".parquet")):
                records = made.to_dicts() if isinstance(made, pl.DataFrame) else made
                made = "".join(json.dumps(each, default=str) + "\n" for each in records)
            project.write(name, made)
        return [name.partition("/")[0] for name in self.files]


def one(make, threshold=0.5, name="a.csv", **asks):
    return Case({name: make}, asks, threshold)


def two(scores, outcomes, threshold=0.5, **asks):
    return Case({"a.csv": scores, "b.csv": outcomes}, asks, threshold)


# Unlike "trait", this feature is far commoner than the outcome, so the data tells them apart.
COMMON = (col("share") > 0.3).cast(int)
SCORES = plain(score=SCORE)
CHARGES = table(id=text("ch_", col("n")), created="t", amount="cents", risk_score=POINTS)
VECTOR = pl.struct(
    type=lit(1, pl.Int8),
    size=lit(None, pl.Int32),
    indices=lit(None, pl.List(pl.Int32)),
    values=pl.concat_list(1 - SCORE, SCORE),
)

ORDINARY = {
    "plain": one(plain(score=SCORE, label="y")),
    "no id": one(table(time="t", probability=SCORE, actual=POSITIVE)),
    "scikit-learn": one(plain(y_true="y", y_pred=DECIDED, y_proba=SCORE)),
    "features": one(
        plain(utilisation="share", is_new=COMMON, sex="coin", pd=SCORE, default_flag="y")
    ),
    "a credit score beside": one(
        plain(credit_score=(800 - 400 * col("share")).round(), prob_default=SCORE, defaulted="y")
    ),
    "a band beside": one(
        plain(fraud_score=SCORE, risk_band=either(SCORE > 0.3, "high", "low"), is_fraud="y")
    ),
    "yes and no": one(plain(churn_probability=SCORE, Churn=either(POSITIVE, "Yes", "No"))),
    "named classes": one(plain(risk=SCORE, diagnosis=either(POSITIVE, "malignant", "benign"))),
    "good and bad": one(plain(score=SCORE, outcome=either(POSITIVE, "bad", "good"))),
    "percent": one(plain(utilisation="noise", risk_score=POINTS, defaulted="y"), 50),
    "log-odds": one(plain(logit=(SCORE / (1 - SCORE)).log(), target="y"), 0),
    "a birth date": one(table(birth_date="long_ago", scored_at="t", risk=SCORE, outcome="y")),
    "a date and a time": one(plain(timestamp_ms=col("t").dt.epoch("ms"), score=SCORE, label="y")),
    "camel case": one(table(txnId="n", createdAt="t", fraudProbability=SCORE, isFraud=POSITIVE)),
    "an earlier outcome": one(plain(prior_default=COMMON, score=SCORE, default="y")),
    "apart": two(SCORES, table(id="n", label="y")),
    "apart and dated": two(SCORES, table(ref="n", known=LATER, churned="y", region="coin")),
    "with a customer too": two(
        plain(customer_id=col("n") % 200, score=SCORE),
        table(id="n", customer_id=col("n") % 200, label="y"),
    ),
}

TOOLS = {
    "H2O": one(plain(predict=(SCORE > 0.3).cast(int), p0=1 - SCORE, p1=SCORE, churned="y")),
    "H2O, named classes": one(
        plain(predict=DECIDED, No=1 - SCORE, Yes=SCORE, Churn=either(POSITIVE, "Yes", "No")),
        score="Yes",
    ),
    "only the negative's": one(plain(p0=1 - SCORE, label="y"), low_is_positive=None),
    "PyCaret 1": one(plain(Purchase="y", Label=DECIDED, Score=SCORE), label="Purchase"),
    "PyCaret 2": one(plain(Purchase="y", Label=DECIDED, Score=CONFIDENCE), label="Purchase"),
    "PyCaret 3": one(plain(churn="y", prediction_label=DECIDED, prediction_score=CONFIDENCE)),
    "PyCaret 3, in words": one(
        plain(
            Purchase=either(POSITIVE, "MM", "CH"),
            prediction_label=either(SCORE >= 0.5, "MM", "CH"),
            prediction_score=CONFIDENCE,
        ),
        label="Purchase",
        positive="MM",
    ),
    "PyCaret 3, both scores": one(
        plain(
            churn="y",
            prediction_label=DECIDED,
            prediction_score_0=1 - SCORE,
            prediction_score_1=SCORE,
        )
    ),
    "PyCaret 3, apart": two(
        plain(prediction_label=DECIDED, prediction_score=CONFIDENCE), table(id="n", label="y")
    ),
    "a decision with overrides": one(
        plain(Purchase="y", label=((SCORE >= 0.5) ^ (col("noise") < 0.04)).cast(int), score=SCORE),
        label="Purchase",
    ),
    "SAS": one(
        table(
            ACCT_ID="n",
            SCORED_DTTM=col("t").dt.strftime("%d%b%Y:%H:%M:%S").str.to_uppercase(),
            BAD="y",
            F_BAD="y",
            I_BAD=DECIDED,
            P_BAD0=1 - SCORE,
            P_BAD1=SCORE,
        )
    ),
    "tidymodels": one(
        plain(
            **{".pred_class": either(SCORE >= 0.5, "bad", "good")},
            **{".pred_good": 1 - SCORE, ".pred_bad": SCORE},
            Status=either(POSITIVE, "bad", "good"),
        )
    ),
    "R factor codes": one(plain(p_bad=SCORE, **{"class": col("y") + 1}), positive="2"),
    "1 is bad and 2 is good": one(plain(score=SCORE, label=2 - col("y")), positive="1"),
    "Spark ML": one(
        plain(label=col("y").cast(float), probability=VECTOR, prediction=DECIDED.cast(float)),
        name="p/part-00000.snappy.parquet",
    ),
    "BigQuery ML": one(by_class, name="a.jsonl"),
    "Vertex AI": one(
        table(
            instance=pl.struct(id="n", date=DAY, tenure="share", label="y"),
            prediction=pl.struct(classes=lit(["0", "1"]), scores=pl.concat_list(1 - SCORE, SCORE)),
        ),
        name="v/prediction.results-00000-of-00001",
    ),
    "Vertex AI, 1 first": one(
        plain(
            label="y",
            prediction=pl.struct(classes=lit(["1", "0"]), scores=pl.concat_list(SCORE, 1 - SCORE)),
        ),
        name="a.jsonl",
        score="prediction.scores[0]",
    ),
    "SageMaker": Case(
        {
            "capture/a.jsonl": table(
                captureData=pl.struct(endpointOutput=pl.struct(data=text(SCORE, "\n"))),
                eventMetadata=pl.struct(
                    eventId=text("e", col("n")), inferenceId=text("r", col("n")), inferenceTime="t"
                ),
            ),
            "truth/a.jsonl": table(
                groundTruthData=pl.struct(data=text(col("y")), encoding=lit("CSV")),
                eventMetadata=pl.struct(eventId=text("r", col("n"))),
                eventVersion=lit("0"),
            ),
        },
        {"score": "captureData.endpointOutput.data"},
    ),
    "Databricks": Case(
        {
            "a.parquet": table(
                client_request_id=text(col("n")),
                date=DAY,
                execution_time_ms=col("cents") % 200,
                response=text('{"predictions": [', SCORE, "]}"),
            ),
            "b.csv": table(client_request_id="n", label="y"),
        }
    ),
    "Stripe disputes": two(
        CHARGES,
        table(
            keep=POSITIVE,
            id=text("dp_", col("n")),
            charge=text("ch_", col("n")),
            amount="cents",
            created=LATER,
            status=either(col("coin") == 1, "won", "lost"),
        ),
        50,
        label=None,
        settle_days=0,
    ),
    "disputes numbered from 1": two(
        SCORES,
        table(keep=POSITIVE, id=pl.int_range(1, pl.len() + 1), payment_id="n"),
        outcome_id="payment_id",
        settle_days=0,
    ),
    "Stripe payments": one(
        table(
            id="n",
            created="t",
            risk_score=POINTS,
            Status=either(col("trait") == 1, "Refunded", "Paid"),
            Dispute_Reason=pl.when(POSITIVE).then(either(col("coin") == 1, "fraudulent", "other")),
        ),
        50,
        label="Dispute_Reason",
        positive="*",
        settle_days=0,
    ),
    "a date of chargeback": one(
        plain(score=SCORE, chargeback_date=pl.when(POSITIVE).then(LATER)),
        label="chargeback_date",
        positive="*",
        settle_days=0,
    ),
    "loan statuses": one(
        plain(
            pd=SCORE,
            loan_status=pl.when(POSITIVE)
            .then(either(col("coin") == 1, "Charged Off", "Default"))
            .otherwise(lit("Fully Paid")),
        ),
        positive=["Charged Off", "Default"],
    ),
    "a score with no name": one(plain(utilisation="share", xgb=SCORE, label="y"), score="xgb"),
    "a feature named a score": one(plain(ip_risk="share", output=SCORE, label="y"), score="output"),
    "two scores": one(plain(score="share", score_v2=SCORE, label="y"), score="score_v2"),
    "a feature named a class": one(
        plain(score=SCORE, travel_class="trait", rebooked="y"), label="rebooked"
    ),
    "an outcome with no name": one(
        plain(risk_score=POINTS, smoker="trait", readmitted="y"), 50, label="readmitted"
    ),
    "two dates": one(
        table(opened=col("t") - pl.duration(days=col("cents") % 99), seen="t", p=SCORE, y="y"),
        time="seen",
    ),
    "a date of loading": one(
        table(timestamp=lit("2026-04-01"), txn_time="t", p=SCORE, y="y"), time="txn_time"
    ),
    "a feature named an outcome": one(
        plain(default="trait", risk_score=POINTS, subscribed="y"), 50, label="subscribed"
    ),
    "stars named the score": one(
        plain(score=(5 * col("share")).ceil(), output=POINTS, label="y"), 50, score="output"
    ),
    "a confidence in percent": one(
        plain(y="y", predicted_label=DECIDED, confidence=(100 * CONFIDENCE).round(2)), 50
    ),
    "Vertex AI, likeliest first": one(
        plain(
            label="y",
            displayNames=pl.concat_list(text(DECIDED), text(1 - DECIDED)),
            confidences=pl.concat_list(CONFIDENCE, 1 - CONFIDENCE),
        ),
        name="a.jsonl",
        score="confidences[0]",
        label="label",
        predicted_label="displayNames[0]",
    ),
    "two versions": two(
        two_versions(id="n", time="t", score=SCORE, model_version="version"),
        table(id="n", label="y"),
        live="model_version=v1",
    ),
    "two versions, no id": one(
        two_versions(time="t", score=SCORE, label="y", model="version"), live="model=v1"
    ),
    "two versions, oddly named": one(
        two_versions(id="n", time="t", score=SCORE, label="y", arm="version"), live="arm=v1"
    ),
}
