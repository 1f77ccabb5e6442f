"""From which score a window's outcomes are hidden or altered, by the settings or the data."""

from dataclasses import dataclass

from cutline.core.advice import Reason, ReasonCode
from cutline.core.blocking import blind_from, cliff, hidden_from
from cutline.core.effect import step_at
from cutline.core.histogram import Histogram
from cutline.settings import Model, Policy

# Where flagging takes away this share of the positives, it is taken for a block.
_BLOCKED = 0.85


@dataclass(frozen=True)
class Unseen:
    """Outcomes cannot be relied on from ``blind`` up. A ``sign`` says why, if no setting does."""

    blind: float | None = None
    sign: Reason | None = None

    @property
    def code(self) -> ReasonCode | None:
        return self.sign.code if self.sign else None

    @property
    def forbids_advice(self) -> bool:
        """A block leaves the case for a lower cut whole. A treatment changes that too."""
        return self.code in ("undeclared_block", "undeclared_step")


def find_unseen(
    bins: Histogram, model: Model, policy: Policy, cuts: set[float], *, seek_step: bool
) -> Unseen:
    """``cuts`` are the inward cuts that these rows were decided by."""
    silence = model.outcomes.missing == "negative"
    if model.hides_outcomes:
        blind = hidden_from(bins)
    else:
        blind = blind_from(bins, cuts, silence_is_negative=silence)
    if blind is not None and policy.column:
        # Above the lowest cut, the rows with an outcome are those of some segments only.
        blind = min(blind, *cuts)
    if model.hides_outcomes:
        return Unseen(blind)
    if policy.assumed and not policy.thresholds:
        if (found := _unnamed_cut(bins, model, blind)) is not None:
            return Unseen(found, Reason("undeclared_block", cut=found))
    elif seek_step and not model.prevents and (silence or blind is None):
        for step in filter(None, (step_at(bins, model.scale, cut) for cut in sorted(cuts))):
            if step.fall < _BLOCKED:
                return Unseen(min(cuts), Reason("undeclared_step", cut=step.cut, step=step))
            blind = step.cut if blind is None else blind
    return Unseen(blind, None if blind is None else Reason("blind", cut=blind))


def inherited(own: Unseen, shared: ReasonCode | None, cuts: set[float]) -> Unseen:
    """What flagging does in the whole model, it does in a segment too thin to show it."""
    if shared not in ("blind", "undeclared_step") or own.code == shared or own.forbids_advice:
        return own
    return Unseen(min(cuts), Reason(shared, cut=min(cuts))) if cuts else own


def _unnamed_cut(bins: Histogram, model: Model, blind: float | None) -> float | None:
    """With no threshold set, where rows seem to be blocked, unless that is the naive cut."""
    found = (
        None
        if model.weight
        else cliff(bins, silence_is_negative=model.outcomes.missing == "negative")
    )
    if found is None or blind is None:
        return found
    flagged, by_naive = (bins.rows[bins.edge >= each].sum() for each in (found, blind))
    return found if flagged > 1.5 * by_naive else None
