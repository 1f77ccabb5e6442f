"""Warnings that the scores are not what the settings declare."""

from cutline.text.fixes import set_values


def not_percent() -> str:
    fix = set_values(score_kind="probability")
    return f"No score is above 1. If they are probabilities, {fix}."


def ranks_backwards(auc: float, *, low_is_positive: bool) -> str:
    return (
        f"The scores rank backwards (AUC {auc:.2f}). Check the positive label, or "
        f"{set_values(low_is_positive=not low_is_positive)}."
    )


def barely_ranks(auc: float) -> str:
    return (
        f"The scores barely rank the outcomes (AUC {auc:.2f}). Check the score, label and id "
        "settings before acting on the advice."
    )


def class_weighted(weight: float, *, declared: bool) -> str:
    """``declared`` says that the settings already call the scores cost-adjusted."""
    kind = {} if declared else {"score_kind": "cost_adjusted"}
    fix = set_values(**kind, trained_weight=float(f"{weight:.3g}"))
    return (
        f"The scores look class-weighted, about {weight:.3g} to 1. If the model was trained so, "
        f"{fix}. The advised cut holds either way."
    )
