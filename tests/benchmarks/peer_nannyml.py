"""Each day's cost at the cut in use, by NannyML, which finds no best cut.

Usage: peer_nannyml.py FOLDER OUTPUT.csv
"""

import os
import sys
from pathlib import Path

os.environ.update(NML_DISABLE_USAGE_LOGGING="1", DO_NOT_TRACK="1")

import nannyml
import pandas as pd
from peer_script import COST_FN, COST_FP, CUT, joined

rows = joined(Path(sys.argv[1]))[["day", "score", "label", "country"]]
rows["flagged"] = (rows["score"] >= CUT).astype("int8")
daily = []
for segment, group in [("all", rows), *((f"country={c}", g) for c, g in rows.groupby("country"))]:
    reference = group["day"] < group["day"].min() + pd.Timedelta(days=14)
    calculator = nannyml.PerformanceCalculator(
        y_pred_proba="score",
        y_pred="flagged",
        y_true="label",
        timestamp_column_name="day",
        problem_type="classification_binary",
        metrics=["business_value"],
        business_value_matrix=[[0, -COST_FP], [-COST_FN, 0]],
        chunk_period="D",
    ).fit(group[reference])
    result = calculator.calculate(group[~reference]).to_df()
    day, value = result["chunk", "start_date"].dt.date, result["business_value", "value"]
    daily.append(pd.DataFrame({"day": day, "segment": segment, "cost": -value}))
pd.concat(daily).to_csv(sys.argv[2], index=False)
