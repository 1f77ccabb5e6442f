"""The nightly job as a pandas + scikit-learn script: what Cutline is timed against.

Usage: peer_script.py FOLDER OUTPUT.csv. It keeps no state, so each night it reads everything.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

COST_FN, COST_FP, CUT = 10, 1, 0.09


def read(folder):
    files = sorted(folder.iterdir())
    if files[0].suffix == ".parquet":
        return pd.read_parquet(folder)
    return pd.concat([pd.read_csv(file, engine="pyarrow") for file in files], ignore_index=True)


def costs(rows):
    label, score = rows["label"].to_numpy(bool), rows["score"].to_numpy()
    _, fp, fn, _, cuts = metrics.confusion_matrix_at_thresholds(label, score)
    curve = np.r_[COST_FN * label.sum(), COST_FN * fn + COST_FP * fp][::-1]
    best = curve.argmin()

    def cost_at(cut):
        flagged = score >= cut
        return COST_FN * (label & ~flagged).sum() + COST_FP * (~label & flagged).sum()

    return {
        "cost": cost_at(CUT),
        "cost_naive": cost_at(0.5),
        "best_cost": curve[best],
        "best_threshold": np.r_[np.nan, cuts][::-1][best],
    }


def joined(folder):
    scores = read(folder / "scores")
    scores["day"] = pd.to_datetime(scores.pop("time")).dt.floor("D")
    scores = scores.drop_duplicates(["id", "day"], keep="last")
    outcomes = read(folder / "outcomes").drop_duplicates("id", keep="last")
    return scores.merge(outcomes, on="id")


def main(folder, output):
    daily = []
    for day, of_day in joined(folder).groupby("day"):
        daily.append({"day": day.date(), "segment": "all", **costs(of_day)})
        for country, group in of_day.groupby("country"):
            daily.append({"day": day.date(), "segment": f"country={country}", **costs(group)})
    pd.DataFrame(daily).to_csv(output, index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
