"""Each day's cost at the cut in use, from Evidently's error rates. It finds no best cut.

Usage: peer_evidently.py FOLDER OUTPUT.csv
"""

import os
import sys
from pathlib import Path

os.environ.update(DO_NOT_TRACK="1")

import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.metrics import FNR, FPR
from peer_script import COST_FN, COST_FP, CUT, joined

DEFINITION = DataDefinition(
    classification=[BinaryClassification(target="label", prediction_probas="score")]
)


def cost(rows):
    data = Dataset.from_pandas(rows[["score", "label"]], data_definition=DEFINITION)
    report = Report([FNR(probas_threshold=CUT), FPR(probas_threshold=CUT)]).run(data)
    misses, alarms = (metric["value"] for metric in report.dict()["metrics"])
    positives = int(rows["label"].sum())
    return COST_FN * misses * positives + COST_FP * alarms * (len(rows) - positives)


daily = []
for day, of_day in joined(Path(sys.argv[1])).groupby("day"):
    groups = [("all", of_day), *((f"country={c}", g) for c, g in of_day.groupby("country"))]
    daily += [{"day": day.date(), "segment": name, "cost": cost(rows)} for name, rows in groups]
pd.DataFrame(daily).to_csv(sys.argv[2], index=False)
