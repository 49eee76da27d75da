"""The models of the study of learners. No default was tuned on those with a discount."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness import Arrays, write_arrays


@dataclass(frozen=True)
class Case:
    name: str
    problem: str
    gamma: float
    start: str | None = None

    @property
    def arguments(self) -> tuple[object, ...]:
        return self.problem, "--gamma", self.gamma, *(("--start", self.start) if self.start else ())


def discounted(folder: Path) -> Iterator[Case]:
    yield Case("Garnet 300 x 3 x 5", "garnet:states=300,actions=3,branching=5,seed=11", 0.995)
    yield Case("Garnet 40 x 10 x 2", "garnet:states=40,actions=10,branching=2,seed=12", 0.9)
    yield Case("sparse rewards", str(write_arrays(folder / "sparse.csv", sparse_garnet())), 0.99)
    yield Case("slippery grid 14 x 9", "grid:width=14,height=9,slip=0.35", 0.98, "0")
    yield Case("FrozenLake 4 x 4", "frozen-lake", 0.999, "0")
    (folder / "lake.txt").write_text(lake())
    yield Case("lake 10 x 10", f"grid:map={folder / 'lake.txt'}", 0.97, "0")
    yield Case("admission queue", str(write_arrays(folder / "queue.csv", admission_queue())), 0.999)
    yield Case("inventory", "inventory:capacity=10,customers=4", 0.99)
    yield Case("RiverSwim 12", "riverswim:states=12", 0.997, "1")
    yield Case("forest 25", "forest:states=25,fire=0.05", 0.995, "0")
    yield Case("chain walk 50", "chain-walk:states=50", 0.99)
    yield Case("Garnet 80 x 6 x 12", "garnet:states=80,actions=6,branching=12,seed=13", 0.999)
    if data := os.environ.get("QSTAR_DATA"):
        yield Case("Gumbel sepsis", f"{data}/gumbel-sepsis/model.csv.gz", 0.99)
        for name, gamma in (("FrozenLake-0", 0.95), ("MiniGridEmpty-4", 0.998)):
            yield Case(f"Colosseum {name}", f"{data}/colosseum/{name}.npz", gamma)


def undiscounted() -> Iterator[Case]:
    yield Case("blackjack", "blackjack", 1)
    yield Case("slippery grid 14 x 9", "grid:width=14,height=9,slip=0.35", 1)
    yield Case("FrozenLake 4 x 4", "frozen-lake", 1)
    yield Case("gambler", "gambler:goal=50", 1)
    yield Case("random walk 31", "random-walk:states=31", 1)
    if data := os.environ.get("QSTAR_DATA"):
        yield Case("ICU-Sepsis", f"{data}/icu-sepsis/model.csv.gz", 1)


def sparse_garnet(states: int = 200, actions: int = 3, branching: int = 3) -> Arrays:
    """One pair in fifty pays 1."""
    random = np.random.default_rng(0)
    nexts = random.integers(states, size=(states, actions, branching), dtype=np.int32)
    probabilities = random.dirichlet(np.ones(branching), (states, actions))
    return nexts, probabilities, (random.random((states, actions)) < 0.02).astype(float)


def admission_queue(places: int = 30, arrival: float = 0.5, service: float = 0.4) -> Arrays:
    """A customer who is let in pays 12, and each who waits costs 0.25 a step. Action 1 lets them in."""
    lengths = np.arange(places, dtype=np.int32)[:, None]
    admits = np.arange(2, dtype=np.int32) * (lengths < places - 1)
    nexts = np.stack(np.broadcast_arrays(lengths + admits, np.maximum(lengths - 1, 0), lengths), axis=2)
    probabilities = np.broadcast_to([arrival, service, 1 - arrival - service], nexts.shape)
    return nexts, probabilities, 12 * arrival * admits - 0.25 * lengths


def lake(size: int = 10) -> str:
    """A map with a hole in one cell of ten, where only the goal pays."""
    cells = np.where(np.random.default_rng(1).random((size, size)) < 0.1, "H", ".")
    cells[0, 0] = "S"
    cells[-1, -1] = "G"
    return "step = 0\nslip = 0.4\nG = 1\n\n" + "\n".join(" ".join(row) for row in cells) + "\n"
