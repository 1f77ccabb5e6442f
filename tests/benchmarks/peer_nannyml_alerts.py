"""Prints the days on which NannyML's realised business value alerts, under its default limits.

Usage: peer_nannyml_alerts.py ROWS.parquet BASELINE_DAYS CUT
"""

import json
import os
import sys

os.environ.update(NML_DISABLE_USAGE_LOGGING="1", DO_NOT_TRACK="1")

import nannyml
import pandas as pd

rows, baseline, cut = pd.read_parquet(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
rows = rows.assign(
    time=pd.to_datetime(rows.time), label=rows.label * 1, flagged=(rows.score >= cut) * 1
)
reference = rows.time < rows.time.min() + pd.Timedelta(days=baseline)
calculator = nannyml.PerformanceCalculator(
    y_pred_proba="score",
    y_pred="flagged",
    y_true="label",
    timestamp_column_name="time",
    problem_type="classification_binary",
    metrics=["business_value"],
    business_value_matrix=[[0, -1], [-10, 0]],
    normalize_business_value="per_prediction",
    chunk_period="D",
).fit(rows[reference])
result = calculator.calculate(rows[~reference]).filter(period="analysis").to_df()
print(
    json.dumps([baseline + n for n, alert in enumerate(result["business_value", "alert"]) if alert])
)
