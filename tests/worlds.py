"""Simulated teams that act on their scores, with the true cost of any policy."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from cutline.core.arrays import expit
from tests.project import day

_POINTS = np.linspace(-7, 7, 20_001)
_MASS = np.exp(-(_POINTS**2) / 2) / np.exp(-(_POINTS**2) / 2).sum()


@dataclass(frozen=True)
class World:
    """``countries`` has each one's share of the rows, and the shift in its true log-odds."""

    rows: int = 4000
    mean: float = -3.0
    spread: float = 1.5
    cost_fn: float = 10
    cost_fp: float = 1
    prevents: float = 0
    review: dict = field(default_factory=dict)
    countries: dict = field(default_factory=lambda: {"XX": (1.0, 0.0)})

    def draw(self, days, seed=0, *, rise=0.0, shift=0.0):
        """Rows with the outcome that each ``would`` have. ``rise`` lifts scores and rates alike."""
        frames = []
        for number in range(days) if isinstance(days, int) else days:
            rng = np.random.default_rng([seed, number])
            shares, shifts = np.array(list(self.countries.values())).T
            country = rng.choice(len(shares), self.rows, p=shares / shares.sum())
            x = rng.normal(self.mean + rise, self.spread, self.rows)
            moved = shift(x) if callable(shift) else shift
            frames.append(
                pl.DataFrame(
                    {
                        "id": np.arange(self.rows) + number * 1_000_000,
                        "time": day(number),
                        "score": expit(x),
                        "country": np.array(list(self.countries))[country],
                        "would": rng.random(self.rows) < expit(x + shifts[country] + moved),
                        "luck": rng.random(self.rows),
                        "dice": rng.random(self.rows),
                    }
                )
            )
        return pl.concat(frames)

    def treated(self, rows, cuts, *, hold_out=0.0):
        """The rows with their ``action``, and the ``label`` that is left once it has had effect."""
        flagged = above(cuts) & (pl.col("dice") >= hold_out)
        return rows.with_columns(
            action=pl.when(flagged).then(pl.lit("offer")).otherwise(pl.lit("none")),
            label=pl.col("would") & ~(flagged & (pl.col("luck") < self.prevents)),
        )

    def _country(self, name, rise=0.0):
        """Scores, the rows a day at each, and what passing, reviewing and flagging them cost."""
        share, shift = self.countries[name]
        x = self.mean + rise + self.spread * _POINTS
        rate = expit(x + shift)
        caught = self.cost_fp + (1 - self.prevents) * self.cost_fn if self.prevents else 0
        catches, fee = self.review.get("catches", 1), self.review.get("cost", 0)
        reviewed = fee + rate * (catches * caught + (1 - catches) * self.cost_fn)
        flagged = rate * caught + (1 - rate) * self.cost_fp
        rows = self.rows * _MASS * share / sum(each for each, _ in self.countries.values())
        return expit(x), rows, rate * self.cost_fn, reviewed, flagged

    def truth(self, cuts, review=None, rise=0.0):
        """The expected cost, flagged rows and reviewed rows of a day."""
        total = np.zeros(3)
        for name in self.countries:
            score, rows, *costs = self._country(name, rise)
            cut = cuts[name] if isinstance(cuts, dict) else cuts
            flag = score >= (np.inf if cut is None else cut)
            look = ~flag & (score >= (np.inf if review is None else review))
            total += np.array([np.select([flag, look], costs[:0:-1], costs[0]), flag, look]) @ rows
        return total

    def best(self, max_flagged=np.inf, rise=0.0):
        """The least expected cost within the limits, with each row given its own best action."""
        _, rows, *costs = np.hstack([self._country(name, rise) for name in self.countries])
        costs[1] += 0 if self.review else np.inf

        def actions(flag, look):
            return np.argmin([costs[0], costs[1] + look, costs[2] + flag], axis=0)

        def lowest(enough):
            low, high = 0.0, 0.0 if enough(0.0) else 2.0 * self.cost_fn
            for _ in range(20 if high else 0):
                middle = (low + high) / 2
                low, high = (low, middle) if enough(middle) else (middle, high)
            return high

        def look(flag):
            room = self.review.get("capacity", np.inf)
            return lowest(lambda price: rows @ (actions(flag, price) == 1) <= room)

        flag = lowest(lambda price: rows @ (actions(price, look(price)) == 2) <= max_flagged)
        return float(np.choose(actions(flag, look(flag)), costs) @ rows)

    def best_cuts(self):
        """Each country's best cut, with no review and no limit."""
        worth = self.prevents * self.cost_fn or self.cost_fn + self.cost_fp
        odds = self.cost_fp / (worth - self.cost_fp)
        return {
            name: round(float(expit(np.log(odds) - shift)), 4)
            for name, (_, shift) in self.countries.items()
        }


def above(cuts):
    own = pl.col("country").replace_strict(cuts) if isinstance(cuts, dict) else cuts
    return pl.col("score") >= own


def advised_cuts(result):
    """The advised cut of each country, from a status or an analysis."""
    return {n.partition("=")[2]: s.recommended.threshold for n, s in result.segments.items()}


CHURN = World(mean=-1.8, spread=1.1, cost_fn=300, cost_fp=20, prevents=0.3)
COUNTRIES = World(countries={"DE": (0.3, -0.9), "US": (0.4, 0.0), "BR": (0.3, 0.9)})
BAND = World(cost_fn=100, cost_fp=20, review={"cost": 3, "catches": 0.9})
