"""Checking an environment's table against what it really does."""

import copy
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ._native import Error

STEPS = 3_000
RESETS = 30
"""So many resets that all give one state show that it is the start."""
EPISODE = 200

Outcome = tuple[int, int, int, float, float, bool]
"""A state, an action, the next state, its probability, the reward, and whether it ends."""


def checked_start(env: Any, outcomes: Iterable[Outcome]) -> Any:
    """The start distribution, once a copy has been seen to reset and step as its table says.

    Gymnasium's own problems are built from their tables, so only other code is stepped.
    """
    start = getattr(env, "initial_state_distrib", None)
    methods = type(env).step, type(env).reset
    if start is not None and all(method.__module__.startswith("gymnasium.envs.toy_text") for method in methods):
        return start
    try:
        trial = copy.deepcopy(env)
    except Exception as error:
        raise Error(f"{env} cannot be copied, so its table P cannot be checked; use Model.from_arrays") from error

    starts = Counter(int(trial.reset(seed=seed)[0]) for seed in range(RESETS))
    if start is None and len(starts) > 1:
        raise Error(f"{env} starts in several states, and has no initial_state_distrib to say how often; give it one")
    if start is None:
        start = np.bincount(list(starts), minlength=env.observation_space.n)
    if stray := [state for state in starts if not start[state]]:
        raise Error(f"{env} starts in state {stray[0]}, which its initial_state_distrib never does")
    _check_steps(trial, outcomes)
    return start


def _check_steps(env: Any, outcomes: Iterable[Outcome]) -> None:
    table = defaultdict[int, dict[int, list[tuple[int, float, bool]]]](dict)
    for state, action, following, probability, reward, ends in outcomes:
        if probability > 0:
            table[state].setdefault(action, []).append((following, reward, bool(ends)))
    random = np.random.default_rng(0)
    state = int(env.reset(seed=0)[0])
    for step in range(1, STEPS + 1):
        if not table[state]:
            return
        action = int(random.choice(list(table[state])))
        following, reward, terminated, truncated, _ = env.step(action)
        if not any(
            listed == following and math.isclose(paid, reward, rel_tol=1e-6) and ends == bool(terminated)
            for listed, paid, ends in table[state][action]
        ):
            raise Error(
                f"in state {state}, action {action} led to state {following} and paid {reward}"
                f"{', and ended' if terminated else ''}, which the table P does not show; "
                "`learn` can train on the environment itself"
            )
        state = int(env.reset()[0] if terminated or truncated or step % EPISODE == 0 else following)
