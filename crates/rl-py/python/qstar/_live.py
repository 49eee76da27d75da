"""A Gymnasium environment, as the engine sees it."""

import copy
import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ._native import Error

Observation = tuple[int, list[float], list[int] | None]
"""A state's number, its numbers, and the actions that any mask allows."""


class Adapter:
    def __init__(self, env: gymnasium.Env[Any, Any], bounds: Any, masks: bool | None) -> None:
        if not isinstance(env.action_space, spaces.Discrete):
            raise Error(f"its actions are {env.action_space}; they must be Discrete")
        self._env = env
        self._original: gymnasium.Env[Any, Any] | None = None
        self._first_action = int(env.action_space.start)
        self._actions = int(env.action_space.n)
        self._axes = _axes(env.observation_space)
        self._masks = "action_mask" in env.reset(seed=0)[1] if masks is None else masks
        if self._axes is not None:
            states = math.prod(map(len, self._axes))
            ranges = [(axis.start - 0.5, axis.stop - 0.5) for axis in self._axes]
        elif isinstance(box := env.observation_space, spaces.Box):
            # Older environments mark an open end by the largest float.
            ends = np.stack([box.low.ravel(), box.high.ravel()], 1).astype(np.float64)
            states = None
            ranges = [(low, high) for low, high in np.where(abs(ends) < 1e30, ends, np.inf).tolist()]
        else:
            raise Error(
                f"its observations are {box}; they must be Discrete, MultiDiscrete, a Tuple of Discrete, or a Box"
            )
        if bounds is not None and np.shape(bounds) != (len(ranges), 2):
            raise Error(f"bounds must be a (low, high) for each of an observation's {len(ranges)} numbers")
        self._width = len(ranges)
        name = env.spec.id if env.spec else type(env.unwrapped).__name__
        self.spaces = (
            name,
            states,
            ranges if bounds is None else [tuple(ends) for ends in bounds],
            range(self._first_action, self._first_action + self._actions),
            self._masks,
        )

    def for_trials(self) -> "Adapter | None":
        """One that plays on a copy, so that trying a policy leaves no trace in the environment or its wrappers."""
        try:
            copy.deepcopy(self._env)
        except Exception:
            # It may hold a socket, a window or a device, and each refuses in its own way.
            return None
        trial = copy.copy(self)
        trial._original = self._env
        return trial

    def reset(self, seed: int | None) -> Observation:
        if seed is not None and self._original is not None:
            # Copied afresh, since a wrapper may have learned something, such as how to scale observations.
            self._env = copy.deepcopy(self._original)
        return self._shown(*self._env.reset(seed=seed), may_be_stuck=False)

    def step(self, action: int) -> tuple[Observation, float, bool, bool]:
        observation, reward, terminated, truncated, info = self._env.step(action + self._first_action)
        if not math.isfinite(reward):
            raise Error(f"the environment paid {reward}; rewards must be finite")
        shown = (0, [0.0] * self._width, None) if terminated else self._shown(observation, info, bool(truncated))
        return shown, float(reward), bool(terminated), bool(truncated)

    def _shown(self, observation: Any, info: dict[str, Any], may_be_stuck: bool) -> Observation:
        numbers = [observation] if type(observation) is int else np.ravel(observation).tolist()
        if len(numbers) != self._width or not all(map(math.isfinite, numbers)):
            raise Error(f"the observation {observation} is not in the environment's space")
        index = 0
        allowed = None
        for axis, number in zip(self._axes or (), numbers, strict=False):
            if number not in axis:
                raise Error(f"the observation {observation} is not in the environment's space")
            index = index * len(axis) + int(number) - axis.start
        if self._masks:
            if len(mask := np.ravel(info.get("action_mask", ())).tolist()) != self._actions:
                raise Error("info has no action_mask with an entry for each action; pass masks=False to do without")
            if not any(mask) and not may_be_stuck:
                raise Error(f"the action_mask of {observation} allows nothing, and its episode has not ended")
            allowed = [action for action, is_allowed in enumerate(mask) if is_allowed]
        return index, numbers, allowed


def _axes(space: gymnasium.Space[Any]) -> list[range] | None:
    """The values that each of an observation's numbers can take, if they can be counted."""
    if isinstance(space, spaces.Discrete):
        return [range(int(space.start), int(space.start + space.n))]
    if isinstance(space, spaces.MultiDiscrete):
        return [
            range(first, first + count) for first, count in zip(space.start.ravel(), space.nvec.ravel(), strict=True)
        ]
    if isinstance(space, spaces.Tuple) and all(isinstance(part, spaces.Discrete) for part in space):
        return [axis for part in space for axis in _axes(part) or ()]
    return None
