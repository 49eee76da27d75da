"""Models from SciPy's sparse matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import Error, Source


def is_list(matrices: Any) -> bool:
    """Whether it holds a sparse matrix for each action."""
    has_items = isinstance(matrices, Sequence) or getattr(matrices, "dtype", None) == np.object_
    return has_items and len(matrices) > 0 and hasattr(matrices[0], "tocsr")


def dense(values: Any) -> NDArray[np.float64]:
    if is_list(values):
        values = [matrix.toarray() for matrix in values]
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, np.float64)


def of_actions(matrices: Any, rewards: Any, costs: bool) -> Source:
    """From an S x S matrix for each action."""
    from scipy.sparse import csr_array, vstack  # type: ignore[import-untyped]

    pairs = csr_array(vstack(list(matrices), "csr"))
    states = pairs.shape[1]
    if not is_list(rewards) and (rewards := dense(rewards)).ndim < 3:
        if rewards.shape == (states,):
            rewards = np.repeat(rewards[:, None], len(matrices), 1)
        return of_rows(pairs, rewards, "ass", costs)

    paid = csr_array(vstack([csr_array(matrix) for matrix in rewards], "csr"))
    if paid.shape != pairs.shape:
        raise Error(f"the rewards, one matrix above another, are {paid.shape}, and the transitions {pairs.shape}")
    outcomes = pairs.tocoo()
    actions, starts = np.divmod(outcomes.row, states)
    return _of_outcomes(starts, actions, outcomes, paid[outcomes.row, outcomes.col], len(matrices), costs)


def of_rows(pairs: Any, rewards: Any, axes: str | None, costs: bool) -> Source:
    """From one SA x S matrix."""
    rewards = dense(rewards)
    rows, states = pairs.shape
    actions = rows // max(states, 1)
    advice = "if states have different actions, as in QuantEcon's pair form, give s_indices and a_indices"
    if rows != states * actions or rewards.shape not in ((states, actions), (rows,)):
        raise Error(
            f"the transitions are {pairs.shape} and the rewards {rewards.shape}, and not SA x S and S x A; {advice}"
        )
    if axes is None and rewards.ndim == 1 and actions > 1:
        raise Error(
            f'nothing shows which pair each row is; give axes="sas" if row s * A + a is the pair (s, a), or, {advice}'
        )
    if axes not in (None, "sas", "ass"):
        raise Error(f'axes is {axes!r}; it must be "sas" or "ass"')
    if axes == "ass":
        order = np.arange(rows).reshape(actions, states).T.ravel()
        pairs = pairs[order]
        rewards = rewards[order] if rewards.ndim == 1 else rewards
    rewards = rewards.reshape(states, actions)

    is_end = np.diff(pairs.indptr).reshape(states, actions).sum(1) == 0
    if len(paid_ends := np.flatnonzero(is_end & (np.isfinite(rewards) & (rewards != 0)).any(1))):
        advice = "set its rewards to 0 if it is an end, or give it a transition to one"
        raise Error(f"state {paid_ends[0]} has a reward and no transitions; {advice}")
    return Source.from_rows(
        np.ascontiguousarray(pairs.indptr, np.int64),
        np.ascontiguousarray(pairs.indices, np.int32),
        np.ascontiguousarray(pairs.data, np.float64),
        rewards,
        np.inf if costs else -np.inf,
    )


def of_pairs(transitions: Any, rewards: Any, s_indices: Any, a_indices: Any, costs: bool) -> Source:
    """From a row, a reward, a state and an action for each pair."""
    from scipy.sparse import coo_array

    outcomes = coo_array(transitions)
    states, actions, rewards = np.asarray(s_indices), np.asarray(a_indices), dense(rewards)
    rows = outcomes.shape[0]
    if {states.shape, actions.shape, rewards.shape} != {(rows,)}:
        raise Error(f"s_indices, a_indices and the rewards each need one number for each of the {rows} rows")
    if states.dtype.kind not in "iu" or actions.dtype.kind not in "iu":
        raise Error("s_indices and a_indices must be whole numbers")
    row = outcomes.row
    return _of_outcomes(states[row], actions[row], outcomes, rewards[row], int(actions.max()) + 1, costs)


def _of_outcomes(states: Any, actions: Any, outcomes: Any, rewards: Any, action_count: int, costs: bool) -> Source:
    kept = (outcomes.data != 0) & (rewards != (np.inf if costs else -np.inf))
    places = [np.asarray(column[kept], np.int64) for column in (states, actions, outcomes.col)]
    numbers = [np.asarray(column[kept], np.float64) for column in (outcomes.data, rewards)]
    sizes = outcomes.shape[1], action_count
    return Source.from_outcomes("the model", places, numbers, np.zeros(kept.sum(), bool), sizes, (None, None))
