"""Why the advice is what it is, in words."""

from cutline.core.advice import MIN_RARER, Reason
from cutline.core.scale import Scale
from cutline.text.advice import the_cut
from cutline.text.format import cut
from cutline.text.policy import step_reason


def reason_text(
    reason: Reason, scale: Scale, *, assumed: bool = False, several: bool = False
) -> str:
    """``several`` says that the advice is on more than one cut."""
    in_use, limits = (
        "the policy in use" if several else the_cut(assumed),
        " and ".join(reason.limits),
    )
    return {
        "retrained": f"no day has settled since the change on {reason.day}",
        "too_few": f"too few outcomes: {reason.count} {reason.rarer}, and advice needs "
        f"{MIN_RARER} of each",
        "limits_conflict": f"no cut meets {limits}; loosen a limit",
        "blind": "flagged rows get no outcome, so the cost of raising the cut is unknown; let a "
        "small random share through and name its weight column",
        "undeclared_block": f"outcomes fall away at about {cut(scale.outward(reason.cut))}, as if "
        "rows were blocked from there; set threshold to the cut in use",
        "undeclared_step": step_reason(scale.outward(reason.cut), reason.step),
        "several_cuts": "these rows have different cuts, so see the segments that have their own",
        "one_score": "the score does not rank: all rows share it, so flag all or none",
        "no_cut": "no cut is in use yet",
        "inside_interval": f"{in_use} is within the interval",
        "breaks_limit": f"{in_use} breaks {limits}",
        "small_saving": "moving would save under 1%",
        "not_borne_out": "moving would have saved nothing on these rows",
        "outside_interval": f"{in_use} is outside the interval and costs over 1% more",
        "drifted": f"the best cut has drifted, and {in_use} costs over 1% more",
    }[reason.code]


OTHER_SCALE = "a score of another kind was in use then"
