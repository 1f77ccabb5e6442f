"""The slow, obvious way to get each stored number."""

from fractions import Fraction


def cost_at(rows, cut, costs):
    """``rows`` are dicts with score, label and weight; a cost is a number or one of their keys."""
    total = Fraction(0)
    for row in rows:
        flagged = cut is not None and row["score"] >= cut
        cell = {(1, 1): "tp", (1, 0): "fp", (0, 1): "fn", (0, 0): "tn"}[flagged, row["label"]]
        cost = costs.get(f"cost_{cell}", 0)
        unit = row[cost] if isinstance(cost, str) else cost
        total += Fraction(str(unit)) * Fraction(str(row.get("weight", 1)))
    return total


def figures(rows, cut, costs):
    labelled = [row for row in rows if row["label"] is not None]
    found = {
        "rows": len(rows),
        "labelled": len(labelled),
        "positives": sum(row["label"] for row in labelled),
    }
    for name, flagged, label in [("tp", 1, 1), ("fp", 1, 0), ("fn", 0, 1), ("tn", 0, 0)]:
        cell = [r for r in labelled if (r["score"] >= cut) == flagged and r["label"] == label]
        found[name] = sum(row.get("weight", 1) for row in cell)
    if not labelled:
        return found | dict.fromkeys(["cost", "cost_naive", "best_cost", "best_threshold"])
    cuts = [*sorted({row["score"] for row in labelled}), None]
    best = min(cuts, key=lambda each: cost_at(labelled, each, costs))
    return found | {
        "cost": float(cost_at(labelled, cut, costs)),
        "cost_naive": float(cost_at(labelled, 0.5, costs)),
        "best_cost": float(cost_at(labelled, best, costs)),
        "best_threshold": best,
    }
