"""Q-learning in numba with any step size, exploring as qstar does by default, as the baseline for time to an error."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from numba import njit, prange, uint64

from baselines import Floats, Ints, Word, uniform

EPSILON = 0.5


@dataclass(frozen=True)
class StepSize:
    """first * (1 + (n - 1) / scale) ** -power at a pair's nth visit, where the power is 0, 0.75 or 1."""

    first: float = 1
    power: float = 0
    scale: float = 1

    def __str__(self) -> str:
        return f"polynomial:power={self.power:g},scale={self.scale:g}" if self.power else f"{self.first:g}"


GRID = [StepSize(first) for first in (0.003, 0.01, 0.03, 0.1, 0.3)]
GRID += [StepSize(power=0.75), *(StepSize(power=1, scale=scale) for scale in (1, 10, 30, 100, 300, 1000, 3000))]


class Table(NamedTuple):
    """A model with a row of outcomes for each pair. A next state of -1 is an ending."""

    first_pairs: Ints
    nexts: Ints
    thresholds: Floats
    rewards: Floats
    starts: Ints
    optimal: Floats


def read_table(model: Path, q: Path, start: str | None) -> Table:
    """From what `export` and `solve` wrote. Both list the pairs in one order."""
    pairs: dict[tuple[str, str], list[tuple[str | None, float, float]]] = {}
    with model.open(newline="") as file:
        for state, action, following, probability, reward, terminated in list(csv.reader(file))[1:]:
            outcome = None if terminated == "1" else following, float(probability), float(reward)
            pairs.setdefault((state, action), []).append(outcome)
    owners = [state for state, _ in pairs]
    states: dict[str | None, int] = {state: number for number, state in enumerate(dict.fromkeys(owners))}
    first_pairs = np.searchsorted([states[state] for state in owners], np.arange(len(states) + 1)).astype(np.int32)

    shape = len(pairs), max(map(len, pairs.values()))
    nexts = np.zeros(shape, np.int32)
    thresholds = np.ones(shape)
    rewards = np.zeros(shape)
    for pair, outcomes in enumerate(pairs.values()):
        successors, probabilities, paid = zip(*outcomes, strict=True)
        nexts[pair, : len(paid)] = [states.get(state, -1) for state in successors]
        thresholds[pair, : len(paid) - 1] = np.cumsum(probabilities)[:-1]
        rewards[pair, : len(paid)] = paid
    starts = [states[start]] if start else list(states.values())
    optimal = np.loadtxt(q, delimiter=",", skiprows=1, usecols=2)
    return Table(first_pairs, nexts, thresholds, rewards, np.array(starts, np.int32), optimal)


def typical_error(table: Table, gamma: float, step_size: StepSize, seeds: int, steps: int) -> float:
    """The mean over seeds of |Q - q*|, weighted by visits."""
    period = min(100, round(1 / (1 - gamma)))
    sweep = _compiled(step_size.power)
    return float(sweep(table, gamma, float(step_size.first), float(step_size.scale), period, seeds, steps).mean())


@cache
def _compiled(power: float) -> Callable[..., Floats]:
    @njit(fastmath=True)
    def run(table: Table, gamma: float, first: float, scale: float, period: int, seed: int, steps: int) -> Word:
        first_pairs, nexts, thresholds, rewards, starts, optimal = table
        q = np.zeros(len(optimal))
        visits = np.zeros(len(optimal))
        z = uint64(seed) * uint64(0xD1342543DE82EF95)
        for _ in range(steps // period):
            z, u = uniform(z)
            state: Word = int(u * (len(first_pairs) - 1))
            for _ in range(period):
                low = np.int64(first_pairs[state])
                high = np.int64(first_pairs[state + 1])
                z, u = uniform(z)
                pair = low
                if u < EPSILON:
                    pair += int(u / EPSILON * (high - low))
                else:
                    for other in range(low + 1, high):
                        pair = np.int64(other) if q[other] > q[pair] else pair

                z, u = uniform(z)
                outcome = 0
                for k in range(nexts.shape[1] - 1):
                    outcome += thresholds[pair, k] <= u
                state = np.int64(nexts[pair, outcome])
                value: Word = 0.0
                if state >= 0:
                    value = q[first_pairs[state]]
                    for other in range(first_pairs[state] + 1, first_pairs[state + 1]):
                        value = max(value, q[other])
                else:
                    z, u = uniform(z)
                    state = np.int64(starts[int(u * len(starts))])

                count = 1 + visits[pair] / scale
                alpha = first if power == 0 else 1 / count if power == 1 else 1 / np.sqrt(count * np.sqrt(count))
                q[pair] += alpha * (rewards[pair, outcome] + gamma * value - q[pair])
                visits[pair] += 1
        return (np.abs(q - optimal) * visits).sum() / visits.sum()

    @njit(parallel=True)
    def sweep(table: Table, gamma: float, first: float, scale: float, period: int, seeds: int, steps: int) -> Floats:
        first_pairs, nexts, thresholds, rewards, starts, optimal = table
        errors = np.empty(seeds)
        for seed in prange(seeds):
            # A parallel loop cannot take a named tuple in.
            own = Table(first_pairs, nexts, thresholds, rewards, starts, optimal)
            errors[seed] = run(own, gamma, first, scale, period, np.int64(seed), steps)  # type: ignore[arg-type]
        return errors

    return cast(Callable[..., Floats], sweep)
