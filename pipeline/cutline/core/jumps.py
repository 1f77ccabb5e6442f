"""Jumps in the outcome rate, which no spline can follow.

A business rule makes one, and so do classes that do not overlap, and a pile of scores at 0 or 1
that behaves unlike its neighbours. A jump at bin ``k`` adds ``size * (bin >= k)`` to the spline's
log-odds. Its size has a normal prior and its place is summed over, as in a Bayesian change-point
model (Smith 1975). Jumps are added one at a time, and only after a cheap test suggests one, so
smooth data seldom pays for a second fit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cutline.core.arrays import EPSILON, Floats, Ints, divide, floats, logit, summed, sums_from
from cutline.core.spline import SIZE, Basis, Counts, Posterior, fit_penalised, fit_spline

MAX_JUMPS = 5

_SIZE_SD = 3.0
# The log prior odds of one more jump, and the log posterior odds from which one is worth fitting.
_PRIOR = -1.0
_WORTH_FITTING = -2.0


@dataclass(frozen=True)
class Candidate:
    """A spline with a jump at each bin in ``places``, whose sizes are its last coefficients.

    ``chances`` holds, for each jump, the probability that it really lies at each bin.
    """

    posterior: Posterior
    places: tuple[int, ...] = ()
    chances: tuple[Floats, ...] = ()


def fit_candidates(basis: Basis, counts: Counts) -> Iterator[list[Candidate]]:
    """For each curve of a stack, the spline with any piles set apart, and any with more jumps."""
    priors, smooth = _place_prior(counts), fit_spline(basis, counts)
    for curve, place in enumerate(_suspect(Candidate(smooth), counts, priors, first=True)):
        plain = Candidate(smooth.take(curve))
        yield _with_jumps(basis.take(curve), counts.take(curve), priors[curve], plain, int(place))


def _with_jumps(
    basis: Basis, counts: Counts, prior: Floats, last: Candidate, place: int
) -> list[Candidate]:
    """Add jumps to one curve, starting with one at ``place``, while the evidence grows."""
    if piles := _piles(counts.exposure[: basis.bins], prior):
        last = _fit(basis, counts, prior, piles, len(piles))
        place = int(_suspect(last, counts, prior, first=True))
    found = [last]
    while place and len(last.places) < MAX_JUMPS:
        new = _fit(basis, counts, prior, (*last.places, place), len(piles))
        likeliest = tuple(int(chance.argmax()) for chance in new.chances)
        if likeliest != new.places and len(set(likeliest)) == len(likeliest):
            new = _fit(basis, counts, prior, likeliest, len(piles))
        found.append(new)
        if new.posterior.evidence.max() < last.posterior.evidence.max():
            break
        last, place = new, int(_suspect(new, counts, prior, first=False))
    return found


def _place_prior(counts: Counts) -> Floats:
    """The log prior of a jump just below each bin, which follows the rows on its two sides."""
    negative = counts.exposure - counts.total
    share = divide(counts.total, summed(counts.total)) + divide(negative, summed(negative))
    seen, mass = (counts.exposure > 0).cumsum(axis=-1), np.zeros_like(share)
    between = (seen[..., :-1] > 0) & (seen[..., :-1] < seen[..., -1:])
    mass[..., 1:] = (share[..., :-1] + share[..., 1:]) * between
    with np.errstate(divide="ignore"):
        return floats(np.log(divide(mass, summed(mass))))


def _piles(exposure: Floats, prior: Floats) -> tuple[int, ...]:
    """The places that part a pile at either end from the rest.

    Scores pile up where they were clipped, or stand in for a failure. Such a score says little
    about how far out its rows belong, so a pile always gets a level of its own.
    """
    last = len(exposure) - 1
    ends = {1: (0, 1), last: (last, last - 1)} if last > 1 else {}
    return tuple(
        place
        for place, (end, neighbour) in ends.items()
        if exposure[end] > 5 * (exposure[neighbour] + 1) and np.isfinite(prior[place])
    )


def _suspect(candidate: Candidate, counts: Counts, prior: Floats, *, first: bool) -> Ints:
    """For each curve, the bin at which one more jump is worth fitting, or 0 if there is none.

    By the score test (Rao 1948), a jump's log Bayes factor is about
    ``(U^2 / (V + 1 / sd^2) - log(1 + V * sd^2)) / 2``. U is the sum of residuals from its bin up,
    and V is the variance of that sum once the present fit has had its share.
    """
    fit, prior = candidate.posterior, prior.copy()
    prior[..., list(candidate.places)] = -np.inf
    eta = fit.likeliest(fit.eta)
    mean = counts.mean(eta)
    weight = counts.information(mean)
    residual = sums_from(counts.total - counts.exposure * mean)[..., :-1]
    shared = sums_from(fit.design * weight[..., None, :])
    absorbed = np.square(fit.likeliest(fit.roots) @ shared).sum(axis=-2)
    precision = np.maximum(sums_from(weight) - absorbed, 0)[..., :-1] + _SIZE_SD**-2
    odds = prior + (residual**2 / precision - np.log(precision * _SIZE_SD**2)) / 2
    # A jump that the rows can hardly see has a Bayes factor near 1, and is not worth a fit.
    odds[residual**2 < 4 * precision] = -np.inf
    worth = _PRIOR + np.logaddexp.reduce(odds, axis=-1) > _WORTH_FITTING
    place: Ints = odds.argmax(axis=-1) * worth
    if not first:
        return place
    # The score test is blind to separated classes, where a steep line leaves few residuals.
    levels = np.where(np.isfinite(prior), _two_levels(counts), -np.inf)
    separated = levels.max(axis=-1) > counts.log_likelihood(eta).sum(axis=-1)
    return np.where(separated, levels.argmax(axis=-1), place)


def _two_levels(counts: Counts) -> Floats:
    """The log-likelihood of one rate below each bin, and another from that bin up."""
    total, exposure = (
        np.array([sums.cumsum(axis=-1) - sums, sums_from(sums)[..., :-1]])
        for sums in (counts.total, counts.exposure)
    )
    rate = divide(total, exposure).clip(EPSILON, 1 - EPSILON)
    return floats((total * np.log(rate) + (exposure - total) * np.log(1 - rate)).sum(axis=0))


def _fit(
    basis: Basis, counts: Counts, prior: Floats, places: tuple[int, ...], fixed: int
) -> Candidate:
    """Fit jumps at these places, of which the first ``fixed`` are certain.

    For each of the others, every other place is then weighed with the rest of the fit held still.
    """
    above = np.arange(len(prior)) >= np.array(places)[:, None]
    penalties = np.pad(basis.penalties("logit"), [(0, 0), (0, len(places)), (0, len(places))])
    penalties[:, SIZE:, SIZE:] = np.eye(len(places)) / _SIZE_SD**2
    piece = above.sum(axis=0)
    rates = (np.bincount(piece, counts.total) + 0.5) / (np.bincount(piece, counts.exposure) + 1)
    fit = fit_penalised(np.vstack([basis.line, above]), penalties, counts, logit(rates)[piece])

    evidence, chances = fit.evidence, []
    sizes = fit.likeliest(fit.coefficients)[SIZE:]
    for place, size, side in zip(places, sizes, above, strict=True):
        if place in places[:fixed]:
            chances.append(floats(np.arange(len(prior)) == place))
            continue
        without = fit.likeliest(fit.eta) - size * side
        gain = sums_from(counts.log_likelihood(without + size) - counts.log_likelihood(without))
        odds = prior + gain[:-1] - gain[place]
        anywhere = np.logaddexp.reduce(odds)
        evidence = evidence + _PRIOR + anywhere
        chances.append(np.exp(odds - anywhere))
    return Candidate(replace(fit, evidence=evidence), places, tuple(chances))
