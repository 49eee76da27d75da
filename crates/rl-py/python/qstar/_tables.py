"""Arrays and data frames, in the forms that the engine's one reader takes."""

import os
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from ._frames import frame_table, headings, is_frame, rows_table
from ._model import Model
from ._native import Error, Table
from ._results import Fitted, Solution


def log(data: Any) -> Table | str:
    if isinstance(data, str | os.PathLike):
        return os.fspath(data)
    if is_frame(data):
        return frame_table("the data frame", data, keeps_index=False)
    if not isinstance(data, Mapping):
        raise TypeError(f"a log is a file, a data frame or a dict of arrays, and not a {type(data).__name__}")
    has_rows = any(getattr(column, "ndim", 1) > 1 for column in data.values())
    lengths = {name: len(column) if isinstance(column, Sized) else None for name, column in data.items()}
    is_even = len(set(lengths.values())) == 1
    if has_rows or "observations" in data:
        arrays = [(str(key), np.asarray(column)) for key, column in data.items()]
        if not is_even or all(array.dtype.kind in "biuf" and not _needs_64_bits(array) for _, array in arrays):
            # An array of anything but numbers goes without its contents, so that it is still named as passed over.
            numbers = [(key, array if array.dtype.kind in "biuf" else np.empty(0)) for key, array in arrays]
            return Table.of_arrays("the log", [(key, array.astype(np.float64, copy=False)) for key, array in numbers])
    if not is_even:
        raise Error(f"the log's columns differ in length: {lengths}")
    return frame_table("the data frame", data)


def _needs_64_bits(array: np.ndarray[Any, Any]) -> bool:
    """Whether it has whole numbers that floats would run together. Columns keep them apart."""
    return array.dtype.kind in "iu" and bool(np.abs(array.astype(np.float64)).max(initial=0) >= 2**53)


def table(role: str, given: Any, model: Model | None, *, holds_q: bool) -> Table | str:
    """A Q table or a policy, or whatever text was given.

    A list of whole numbers has each state's action, or -1. A states x actions array holds Q values if `holds_q`, and
    otherwise probabilities.
    """
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    name = f"the {role}"
    if isinstance(given, Fitted):
        return _probabilities(name, given.policy, given.state_labels, given.action_labels)
    if is_frame(given):
        # A fit's frame has both.
        has_both = {"q", "probability"} <= set(headings(given))
        return frame_table(name, given, leave_out=("probability" if holds_q else "q") if has_both else None)
    if is_series(given) and list(given.index) != list(range(len(given))):
        given = given.to_dict()
    if isinstance(given, Mapping):
        return _of_dict(name, given, holds_q)
    labelled = given if isinstance(given, Solution) else model
    array = np.asarray(given.policy if isinstance(given, Solution) else given)
    if array.ndim not in (1, 2) or (array.ndim == 1 and array.dtype.kind not in "iu"):
        raise Error(f"{name} must be a states x actions array, or a whole number for each state")
    if model and array.shape != (model.states, model.actions)[: array.ndim]:
        raise Error(f"{name} has the shape {array.shape}, for {model.states} states and {model.actions} actions")
    if array.ndim == 2 and holds_q:
        return Table.of_array(name, array.astype(np.float64))
    states = labelled.state_labels if labelled else range(len(array))
    actions = labelled.action_labels if labelled else range(array.shape[1] if array.ndim == 2 else array.max() + 1)
    if array.ndim == 2:
        return _probabilities(name, array, states, actions)
    if array.max() >= len(actions):
        raise Error(f"there is no action {array.max()}: there are {len(actions)}, numbered from 0")
    return rows_table(
        name, ["state", "action"], ((states[s], actions[a]) for s, a in enumerate(array.tolist()) if a >= 0)
    )


def is_series(given: Any) -> bool:
    return hasattr(given, "index") and hasattr(given, "to_dict") and not hasattr(given, "columns")


def _probabilities(name: str, array: np.ndarray[Any, Any], states: Any, actions: Any) -> Table:
    rows, places = np.nonzero(array)
    labels = [("state", (rows, list(map(str, states)))), ("action", (places, list(map(str, actions))))]
    return Table.of_columns(name, [*labels, ("probability", array[rows, places].astype(np.float64))])


def _of_dict(name: str, given: Mapping[Any, Any], holds_q: bool) -> Table:
    """A dict holds each state's action, each state's row as a list or a dict, or each (state, action)'s value."""
    header = ["state", "action", "q" if holds_q else "probability"]
    key, value = next(iter(given.items()), (0, 0))
    if isinstance(value, Mapping | list | np.ndarray):
        rows = ((state, row.items() if isinstance(row, Mapping) else enumerate(row)) for state, row in given.items())
        return rows_table(name, header, ((state, *entry) for state, row in rows for entry in row))
    if holds_q and isinstance(key, tuple) and len(key) == 2:
        return rows_table(name, header, ((*pair, q) for pair, q in given.items()))
    return rows_table(name, header[:2], given.items())
