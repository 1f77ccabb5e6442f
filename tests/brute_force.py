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


def policy_figures(rows, settings):
    """The same for a model's settings as the file gives them, with rows that all have a label."""
    review, decision = settings.get("review"), settings.get("decision")
    gain = 1 / (1 - settings.get("prevents", 0))
    found = dict.fromkeys(["tp", "fp", "fn", "tn", "cost", "cost_overridden", "cost_unflagged"], 0)
    found |= {"reviewed": 0, "overridden": 0}
    for row in rows:
        rule = _rule(row, settings)
        logged = (row["action"] or "").lower()
        named = [a for a in ("flag", "review", "pass") if logged in _list((decision or {}).get(a))]
        action = named[0] if named else rule
        weight = row[settings["weight"]] if "weight" in settings else 1
        positive = weight * row["label"] * (gain if action == "flag" else 1)
        prices = _prices(row, settings, positive, weight - positive)
        hidden = action == "flag" and settings.get("blocks")
        found["tp" if action == "flag" else "fn"] += positive
        found["fp" if action == "flag" else "tn"] += weight - positive
        found["cost"] += prices[action]
        found["cost_unflagged"] += prices[action] * (action != "flag")
        found["cost_overridden"] += 0 if hidden else prices[action] - prices[rule]
        found["reviewed"] += action == "review"
        found["overridden"] += action != rule
    unknown = ["tp", "fp", "cost"] if settings.get("blocks") else []
    unknown += [] if review else ["reviewed"]
    return found | dict.fromkeys(unknown + ([] if decision else ["overridden", "cost_overridden"]))


def _list(values):
    return [values] if isinstance(values, str) else values or []


def _rule(row, settings):
    cut = settings["threshold"]
    for column, cuts in settings.get("thresholds", {}).items():
        cut = cuts.get(row[column], cut)
    if row["score"] >= cut:
        return "flag"
    return "review" if row["score"] >= settings.get("review", {}).get("threshold", 2) else "pass"


def _prices(row, settings, positive, negative):
    """What each action costs for a row that stands for so many of each class."""
    fn, fp, tp, tn = (
        eval(str(settings.get(f"cost_{cell}", 0)), {}, row) for cell in ("fn", "fp", "tp", "tn")
    )
    if "prevents" in settings and "cost_tp" not in settings:
        tp = fp + (1 - settings["prevents"]) * fn
    fee, catches = (settings.get("review", {}).get(key, 1) for key in ("cost", "catches"))
    return {
        "flag": positive * tp + negative * fp,
        "review": positive * (fee + catches * tp + (1 - catches) * fn) + negative * (fee + tn),
        "pass": positive * fn + negative * tn,
    }
