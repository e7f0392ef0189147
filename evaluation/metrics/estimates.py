"""Figures with their uncertainty: the bootstrap over people, and Wilson's interval for a plain count."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

RESAMPLES = 1000
MAX_BLOCKS = 2000
Z_95 = 1.959963984540054


class Estimate(BaseModel):
    value: float | None  # None where nothing could be scored
    n: int  # the slices, people or scans behind it
    interval: tuple[float, float] | None = None  # 95%, by bootstrap over people
    count: int | None = None  # for a share: how many of the n
    wilson: tuple[float, float] | None = None  # for a share: 95%, as if the n were independent


def wilson(count: int, n: int) -> tuple[float, float]:
    centre = (count + Z_95**2 / 2) / (n + Z_95**2)
    reach = Z_95 * (count * (n - count) / n + Z_95**2 / 4) ** 0.5 / (n + Z_95**2)
    return (round(max(centre - reach, 0.0), 6), round(min(centre + reach, 1.0), 6))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where the bottom is 0."""
    return top / np.where(bottom > 0, bottom, np.nan)


@dataclass(frozen=True)
class Draws:
    """One figure: its value on the people as they are, then on each resample of them. NaN where it is undefined."""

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


UNSCORED = Draws(np.array([np.nan]), 0)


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
        """(rows,): what each row counts for in a figure that is made of the rows `where`."""
        if not self.by_person:
            return where.astype(float)
        return where / np.bincount(self.people, where)[self.people].clip(1)

    def totals(self, values: np.ndarray, cells: np.ndarray | int = 0, size: int = 1) -> np.ndarray:
        """(1 + resamples, size): the sum of the rows' values in each cell."""
        blocks = self.times_drawn.shape[1]
        return self.times_drawn @ np.bincount(self.blocks * size + cells, values, blocks * size).reshape(blocks, size)

    def figure(self, values: np.ndarray, where: np.ndarray, count: int | None = None) -> Draws:
        """Wrap the values of a figure that is made of the rows `where`. One person gives no interval."""
        people = int(np.count_nonzero(np.bincount(self.people[where])))
        return Draws(values if people > 1 else values[:1], people if self.by_person else int(where.sum()), count)

    def mean(self, values: np.ndarray, where: np.ndarray) -> Draws:
        """The mean of the rows `where`; for booleans, their share."""
        weights = self.weights(where)
        means = ratio(self.totals(np.where(where, values, 0) * weights), self.totals(weights))[:, 0]
        is_count = values.dtype == bool and bool((weights[where] == 1).all())
        return self.figure(means, where, int(values[where].sum()) if is_count else None)
