"""How near learners come to what their samples allow, and how soon. Run it with `cargo xtask study --learning`."""

import csv
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import study_models
from baselines import best_time
from harness import Bench
from study_models import Case
from tuned_q import GRID, read_table, typical_error

SEEDS = 64
RACE_SEEDS = 32
RACE_STEPS = 4_000_000


@dataclass(frozen=True)
class Found:
    """Errors are typical ones, over `plug-in`'s. Regrets are shares of the largest optimal value."""

    q_learning: float
    auto: float
    regret: float
    plug_in_regret: float
    step_time: float
    speed_up: float


def mean(result: dict[str, Any], measure: str = "weighted_q_error") -> float:
    return float(result[measure]["mean"])


def study(bench: Bench, case: Case) -> Found:
    learn = ("learn", *case.arguments, "--seeds", SEEDS)
    learned = bench.run(*learn, "--algo", "q-learning,auto,plug-in", "--measures", "weighted_q_error,regret")
    q_learning, auto, plug_in = learned["results"]
    timed = (*learn, "--steps", RACE_STEPS, "--measures", "q_error")
    return Found(
        q_learning=mean(q_learning) / mean(plug_in),
        auto=mean(auto) / mean(plug_in),
        regret=mean(auto, "regret") / learned["largest_value"],
        plug_in_regret=mean(plug_in, "regret") / learned["largest_value"],
        step_time=bench.best("wall", *timed, "--algo", "auto") / bench.best("wall", *timed, "--algo", "q-learning"),
        speed_up=race(bench, case),
    )


def race(bench: Bench, case: Case) -> float:
    """The time of numba with its best step size, over that of a whole qstar process that reaches the same error."""
    exact = bench.folder / "q.csv"
    bench.run("solve", *case.arguments, "--out", exact)
    table = read_table(bench.export(case.problem), exact, case.start)
    runs = [partial(typical_error, table, case.gamma, step_size, RACE_SEEDS, RACE_STEPS) for step_size in GRID]
    numba_seconds, error = best_time(min(runs, key=lambda run: run()))

    curves = bench.folder / "curves.csv"
    learn = ("learn", *case.arguments, "--algo", "auto", "--seeds", RACE_SEEDS, "--measures", "weighted_q_error")
    bench.run(*learn, "--steps", 2 * RACE_STEPS, "--checkpoints", "log:count=60", "--curves", curves)
    with curves.open(newline="") as file:
        curve = [(int(row["steps"]), float(row["mean"])) for row in csv.DictReader(file)]
    last_above = max((steps for steps, own in curve if own > error), default=0)
    # A learner that never gets there is charged as if its error went on falling as the root of the steps.
    never = round(curve[-1][0] * (curve[-1][1] / error) ** 2)
    steps = min((steps for steps, _ in curve if steps > last_above), default=never)
    return numba_seconds / bench.best("wall", *learn, "--steps", steps)


def against_grid(bench: Bench, case: Case) -> str:
    learn = ("learn", *case.arguments, "--seeds", RACE_SEEDS, "--measures", "weighted_q_error")
    auto = mean(bench.run(*learn, "--algo", "auto")["results"][0])
    errors = {size: mean(bench.run(*learn, "--algo", "q-learning", "--alpha", size)["results"][0]) for size in GRID}
    best = min(errors, key=errors.__getitem__)
    return f"| {case.name} | {auto:.3g} | {errors[best]:.3g} | `{best}` | {auto / errors[best]:.2f} |"


def main(qstar: str, only: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(qstar, "", Path(folder))
        print(
            "| model | gamma | `q-learning` | `auto` | time for a step | sooner than numba |\n|---|--:|--:|--:|--:|--:|"
        )
        found = []
        for case in (case for case in study_models.discounted(bench.folder) if only in case.name):
            found.append(one := study(bench, case))
            figures = (f"{figure:.2f}" for figure in (one.q_learning, one.auto, one.step_time, one.speed_up))
            print(f"| {case.name} | {case.gamma} | {' | '.join(figures)} |", flush=True)
        if found:
            print_summary(found)
        print("\n| model, at gamma 1 | `auto` | best `q-learning` | its step size | ratio |\n|---|--:|--:|---|--:|")
        for case in (case for case in study_models.undiscounted() if only in case.name):
            print(against_grid(bench, case), flush=True)


def print_summary(found: list[Found]) -> None:
    def typical(field: str) -> float:
        return geometric_mean(getattr(one, field) for one in found)

    plug_in_regret = sum(one.plug_in_regret for one in found)
    regret = sum(one.regret for one in found) / plug_in_regret if plug_in_regret else float("nan")
    print(f"""
| over all models | measured | goal |
|---|--:|--:|
| `q-learning`'s error, over the plug-in's | {typical("q_learning"):.2f} | 6 |
| `auto`'s | {typical("auto"):.2f} | 1.5 |
| `auto`'s, at worst | {max(one.auto for one in found):.2f} | 4 |
| `auto`'s regret, over the plug-in's | {regret:.2f} | 2 |
| `auto`'s time for a step, over `q-learning`'s | {typical("step_time"):.2f} | 2 |
| time to an error: numba with its best step size, over `auto` | {typical("speed_up"):.1f} | 10 |""")


if __name__ == "__main__":
    main(*sys.argv[1:])
