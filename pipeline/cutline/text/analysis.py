"""An analysis as a short report."""

from cutline.results.advice import Gaps
from cutline.results.analysis import Figures, Point
from cutline.text.advice import (
    BLIND,
    advice_sentence,
    diagnosis_sentence,
    doubt_sentence,
    limit_sentence,
    saving_sentence,
    savings_clause,
    separate_sentence,
    what_ran,
)
from cutline.text.format import amount, columns, count, cut, paragraphs, percent
from cutline.text.policy import cuts_name, effect_sentence, overrides_sentence
from cutline.text.units import Units


def describe_analysis(result: Figures) -> str:
    blocks = [
        paragraphs(doubt_sentence(result.diagnosis), indent=""),
        f"{count(result.rows, 'row')}, {result.labelled:,} with an outcome, "
        f"{result.positives:,} positive",
        columns(cut_rows(result)),
        paragraphs([*findings(result), *(f"Warning: {w}" for w in result.warnings)], indent=""),
        _calibration(result.calibration),
        columns(segment_rows(result)),
    ]
    return "\n\n".join(block for block in blocks if block)


def cut_rows(result: Figures) -> list[list[str]]:
    named = {"naive": result.naive, "in use": result.current}
    named |= {"advised": result.at_recommended, "best in hindsight": result.best}
    if result.current and (result.current.column or result.current.reviewed is not None):
        named["best single cut"] = named.pop("best in hindsight")
    if result.current == result.naive:
        del named["in use"]
    rows = [[name, *_cells(point)] for name, point in named.items() if point]
    header = ["", "cut", "cost", "missed", "false alarms", "precision", "recall", "flag rate"]
    return [header, *rows] if rows else []


def _leaves_rows_out(result: Figures) -> bool:
    """Whether many rows have no outcome, and no weights make the others stand for them."""
    best = result.best
    counted = sum(each or 0 for each in (best.tp, best.fp, best.fn, best.tn)) if best else 0
    return round(counted) == result.labelled < 0.99 * result.rows


def _cells(point: Point) -> list[str]:
    shares = (point.precision, point.recall, point.flag_rate)
    counts = ["-" if value is None else amount(value) for value in (point.cost, point.fn, point.fp)]
    cuts = cuts_name(point.threshold, point.column, point.review_threshold)
    return [cuts, *counts, *("-" if s is None else percent(s) for s in shares)]


def findings(result: Figures) -> list[str]:
    current, naive = (
        point.threshold if point else None for point in (result.current, result.naive)
    )
    lines = [advice_sentence(result.recommended, current, per="", assumed=result.threshold_assumed)]
    if result.recommended.saving and not result.blind and _leaves_rows_out(result):
        lines.append("That is for all the rows. The table has only those with an outcome.")
    lines += saving_sentence(result.recommended, Units(), per="")
    lines += limit_sentence(result.recommended, Units(), per="")
    if result.blind and result.recommended.reason_code != "undeclared_step":
        lines.append(BLIND)
    lines += overrides_sentence(result.overrides, Units()) + effect_sentence(result.effect)
    if result.held_out:
        logged = result.overrides is not None
        ran = what_ran(result.recommended, assumed=result.threshold_assumed, logged=logged)
        clause = savings_clause(result.held_out, naive, current, Units(), in_use=ran)
        lines.append(f"On unseen rows the advice {clause}.")
    if (
        result.cost_bayes is not None
        and result.best
        and result.best.cost is not None
        and not result.blind
    ):
        lines.append(_bayes(result.bayes_threshold, result.cost_bayes, result.best.cost))
    lines += diagnosis_sentence(result.diagnosis, result.calibration)
    lines += [separate_sentence(separate, Units()) for separate in result.separate_cuts]
    return lines


def _bayes(threshold: float | None, cost: float, best_cost: float) -> str:
    if threshold is not None:
        return f"The Bayes threshold, {cut(threshold)}, costs {amount(cost)}."
    gap = f"{amount(abs(best_cost - cost))} {'less' if cost <= best_cost else 'more'}"
    return (
        f"Deciding each row by its own Bayes threshold costs {amount(cost)}, which is {gap} than "
        "the best single cut in hindsight."
    )


def _calibration(gaps: Gaps) -> str:
    lines = []
    if gaps.brier is not None:
        lines += [
            f"Brier {gaps.brier:.4f} = MCB {gaps.mcb:.4f} - DSC {gaps.dsc:.4f} "
            f"+ UNC {gaps.unc:.4f}",
            f"Log loss {gaps.log_loss:.4f}, ECE {gaps.ece:.4f}, gap {gaps.gap:+.4f}"
            + ("" if gaps.gap_at_cut is None else f", gap at the cut {gaps.gap_at_cut:+.4f}"),
        ]
    if gaps.cost_mcb is not None and gaps.cost_dsc is not None and gaps.cost_unc is not None:
        mcb, dsc, unc = map(amount, (gaps.cost_mcb, gaps.cost_dsc, gaps.cost_unc))
        lines.append(f"In cost, in hindsight: MCB {mcb}, DSC {dsc}, UNC {unc}")
    if gaps.auc is not None:
        lines.append(f"ROC AUC {gaps.auc:.4f}, average precision {gaps.average_precision:.4f}")
    if gaps.wrong_side_share is not None:
        share = percent(gaps.wrong_side_share)
        lines.append(f"Wrong-side share {share}, mean surrogate gap {gaps.surrogate_gap:.4g}")
    return "\n".join(lines)


def segment_rows(result: Figures) -> list[list[str]]:
    rows = [
        [
            name,
            f"{part.rows:,}",
            amount(part.current.cost) if part.current and part.current.cost is not None else "-",
            part.recommended.advice.replace("_", " "),
            "-" if part.recommended.advice == "none" else cut(part.recommended.threshold),
        ]
        for name, part in result.segments.items()
    ]
    return [["segment", "rows", "cost", "advice", "best estimate"], *rows] if rows else []
