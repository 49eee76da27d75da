"""Fitting large logs beside pandas and Polars, and what storing an experiment costs."""

import os
import shutil
from functools import partial
from pathlib import Path

import pandas
import polars
import qstar

from baselines import best_time
from harness import Bench, Row, Rows


def logs(bench: Bench) -> Rows:
    cases: list[tuple[str, float, list[object]]] = [
        ("Taxi", 0.99, ["taxi", "--episodes", 50_000, "--time-limit", 200]),
        ("FrozenLake", 0.99, ["frozen-lake:size=8", "--episodes", 310_000]),
    ]
    if data := os.environ.get("QSTAR_DATA"):
        folder = Path(data, "icu-sepsis")
        cases.append(
            ("ICU-Sepsis", 1, [folder / "dynamics.npz", "--policy", folder / "clinicians.csv", "--episodes", 980_000])
        )
    for name, gamma, source in cases:
        rows = bench.run("collect", *source, "--out", path := bench.folder / "log.csv")["rows"]
        yield from _reading(bench, f"{name}, {rows / 1e6:.1f}M rows", path, gamma)


def _reading(bench: Bench, name: str, path: Path, gamma: float) -> Rows:
    def seconds(path: Path) -> tuple[float, float]:
        """Of the whole process, and of all but its fitting."""
        runs = [bench.run("fit", path, "--gamma", gamma) for _ in range(5)]
        return min(run["wall"] for run in runs), min(run["wall"] - run["seconds"] for run in runs)

    whole, reading = seconds(path)
    yield Row(f"read and fit {name}", "pandas, only reading", best_time(partial(pandas.read_csv, path))[0], whole, 1)
    floats = {"reward": polars.Float64, "propensity": polars.Float64}
    peer, frame = best_time(partial(polars.read_csv, path, schema_overrides=floats))
    yield Row(f"read {name}", "Polars", peer, reading, 1)
    frame.write_parquet(packed := path.with_suffix(".parquet"))
    yield Row(f"read {name}, Parquet", "the same as CSV", reading, seconds(packed)[1], 2)
    wall, fitted = best_time(partial(qstar.fit, frame, gamma=gamma))
    yield Row(f"read {name}, a frame", "the same as CSV", reading, wall - fitted.seconds, 2)


def storing(bench: Bench) -> Rows:
    experiment, out = bench.folder / "grid.toml", bench.folder / "results"
    for work, options in (
        ("150 seeds x 2M steps", {"seeds": 150, "steps": 2_000_000, "checkpoints": 10}),
        ("100,000 seeds x 100 episodes", {"seeds": 100_000, "episodes": 100, "checkpoints": 1}),
    ):
        experiment.write_text("problem = 'cliff'\n" + "".join(f"{key} = {value}\n" for key, value in options.items()))
        peer, times = bench.best("wall", "learn", "cliff", *(f"--{key}={value}" for key, value in options.items())), []
        for _ in range(3):
            times.append(bench.run("run", experiment, "--out", out)["wall"])
            shutil.rmtree(out)
        yield Row(f"run, cliff, {work}", "learn, which stores nothing", peer, min(times), 0.91)
