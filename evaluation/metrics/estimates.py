"""Metrics with their uncertainty: the bootstrap over people, and Wilson's interval for a plain count."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from pydantic import BaseModel
from scipy.stats import binomtest

RESAMPLES = 1000
MAX_BLOCKS = 2000


class Estimate(BaseModel):
    value: float | None  # None where nothing could be scored
    n: int  # the slices, people or scans behind it
    interval: tuple[float, float] | None = None  # 95%, by bootstrap over people
    count: int | None = None  # for a share: how many of the n
    wilson: tuple[float, float] | None = None  # for a share: 95%, as if the n were independent


@cache
def wilson(count: int, n: int) -> tuple[float, float]:
    low, high = binomtest(count, n).proportion_ci(method="wilson")
    return (round(float(low), 6), round(float(high), 6))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where the bottom is 0."""
    return top / np.where(bottom > 0, bottom, np.nan)


@dataclass(frozen=True)
class Resampled:
    """One metric: its value on the people as they are, then on each resample of them. NaN where it is undefined."""

    values: np.ndarray
    n: int
    count: int | None = None

    def estimate(self) -> Estimate:
        if np.isnan(self.values[0]):
            return Estimate(value=None, n=0)
        resampled = self.values[1:][~np.isnan(self.values[1:])]
        return Estimate(
            value=round(float(self.values[0]), 6),
            n=self.n,
            interval=np.percentile(resampled, [2.5, 97.5]).round(6).tolist() if resampled.size else None,
            count=self.count,
            wilson=None if self.count is None else wilson(self.count, self.n),
        )


UNSCORED = Resampled(np.array([np.nan]), 0)


@dataclass(frozen=True)
class Sample:
    """Rows (slices or scans) that belong to people, and the resamples of those people.

    People are dealt at random into at most MAX_BLOCKS blocks, which are what is drawn. A person is never split, so
    the intervals keep their meaning, and their cost stops growing with the number of people.
    """

    people: np.ndarray  # (rows,) from 0
    blocks: np.ndarray  # (rows,)
    times_drawn: np.ndarray  # (1 + resamples, blocks); the first row is all ones
    by_person: bool = False  # every person counts once in a mean, however many rows they have

    @classmethod
    def draw(cls, people: np.ndarray) -> Sample:
        """The same people always get the same resamples, which is what pairs two runs."""
        names, people = np.unique(people, return_inverse=True)
        random = np.random.default_rng(0)
        size = max(min(len(names), MAX_BLOCKS), 1)
        blocks = random.permutation(len(names)) % size
        drawn = [np.bincount(row, minlength=size) for row in random.integers(size, size=(RESAMPLES, size))]
        return cls(people, blocks[people], np.array([np.ones(size), *drawn]))

    def take(self, rows: np.ndarray) -> Sample:
        return Sample(self.people[rows], self.blocks[rows], self.times_drawn, self.by_person)

    def weights(self, where: np.ndarray) -> np.ndarray:
        """(rows,): what each row counts for in a metric that is made of the rows `where`."""
        if not self.by_person:
            return where.astype(float)
        return where / np.bincount(self.people, where)[self.people].clip(1)

    def totals(self, values: np.ndarray, cells: np.ndarray | int = 0, size: int = 1) -> np.ndarray:
        """(1 + resamples, size): the sum of the rows' values in each cell."""
        blocks = self.times_drawn.shape[1]
        return self.times_drawn @ np.bincount(self.blocks * size + cells, values, blocks * size).reshape(blocks, size)

    def metric(self, values: np.ndarray, where: np.ndarray, count: int | None = None) -> Resampled:
        """Wrap the values of a metric that is made of the rows `where`. One person gives no interval."""
        people = int(np.count_nonzero(np.bincount(self.people[where])))
        return Resampled(values if people > 1 else values[:1], people if self.by_person else int(where.sum()), count)

    def mean(self, values: np.ndarray, where: np.ndarray) -> Resampled:
        """The mean of the rows `where`; for booleans, their share."""
        weights = self.weights(where)
        means = ratio(self.totals(np.where(where, values, 0) * weights), self.totals(weights))[:, 0]
        is_count = values.dtype == bool and bool((weights[where] == 1).all())
        return self.metric(means, where, int(values[where].sum()) if is_count else None)

    def median(self, values: np.ndarray, where: np.ndarray) -> Resampled:
        """The median of the rows `where` that are not NaN."""
        where = where & ~np.isnan(values)
        if not where.any():
            return UNSCORED
        order = np.flatnonzero(where)[np.argsort(values[where])]
        below = (self.times_drawn[:, self.blocks[order]] * self.weights(where)[order]).cumsum(1)
        half = below[:, -1:] / 2
        lower, upper = (values[order][(below >= half + margin).argmax(1)] for margin in (-1e-9, 1e-9))
        return self.metric(np.where(half[:, 0] > 0, (lower + upper) / 2, np.nan), where)
