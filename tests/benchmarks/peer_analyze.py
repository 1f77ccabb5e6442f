"""What `cutline analyze FILE --cost-fn 10 --cost-fp 1` reports, by pandas and scikit-learn."""

import sys

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

rows = pd.read_parquet(sys.argv[1], columns=["score", "label"])
score, label = rows["score"].to_numpy(), rows["label"].to_numpy()
_, fp, fn, _, cuts = metrics.confusion_matrix_at_thresholds(label, score)
costs = np.r_[10 * label.sum(), 10 * fn + fp]
print(costs.min(), metrics.confusion_matrix(label, score >= 0.5))
recalibrated = IsotonicRegression().fit_transform(score, label)
print(metrics.brier_score_loss(label, score), np.mean((recalibrated - label) ** 2))
print(metrics.log_loss(label, score), metrics.roc_auc_score(label, score))
print(metrics.average_precision_score(label, score))
