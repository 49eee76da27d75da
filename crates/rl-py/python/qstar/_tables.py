"""Arrays and data frames, in the forms that the engine's one reader takes."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._frames import cells, columns, frame_table, rows_table
from ._model import Model
from ._native import Error, Table
from ._results import Fitted, Solution


def log(data: Any) -> Table | str:
    if isinstance(data, str | os.PathLike):
        return os.fspath(data)
    data = data.collect() if hasattr(data, "collect_schema") and not hasattr(data, "height") else data
    if hasattr(data, "column_names"):
        # An Arrow table's own `columns` are its data, and not its headings.
        arrow = zip(data.column_names, data.columns, strict=True)
        return _of_columns((name, part.to_pylist() if part.null_count else np.asarray(part)) for name, part in arrow)
    if isinstance(data, Mapping):
        has_rows = any(getattr(column, "ndim", 1) > 1 for column in data.values())
        if has_rows or "observations" in data and not any(map(_needs_64_bits, data.values())):
            arrays = [(str(key), np.asarray(column)) for key, column in data.items()]
            numeric = [
                (key, array.astype(np.float64, copy=False)) for key, array in arrays if array.dtype.kind in "biuf"
            ]
            return Table.of_arrays("the log", numeric)
        if len(set((lengths := {name: len(column) for name, column in data.items()}).values())) > 1:
            raise Error(f"the log's columns differ in length: {lengths}")
    elif not hasattr(data, "columns"):
        raise TypeError(f"a log is a file, a data frame or a dict of arrays, and not a {type(data).__name__}")
    elif len(set(data.columns)) < len(data.columns):
        raise Error("two of the log's columns have one name; rename one")
    return _of_columns(columns(data))


def _of_columns(named: Iterable[tuple[str, Any]]) -> Table:
    fields = [field for name, column in named for field in _fields(name, column)]
    return Table.of_columns("the data frame", [(name, cells(column)) for name, column in fields])


def _fields(name: str, column: Any) -> list[tuple[str, Any]]:
    """A column whose cells are arrays of floats is a column for each place, as a struct is one for each field."""
    first: Any = next(iter(column), None)
    first = first.to_numpy() if hasattr(first, "to_numpy") and hasattr(first, "__len__") else first
    if not isinstance(first, np.ndarray | list) or np.asarray(first).dtype.kind != "f":
        return [(name, column)]
    blank = np.full(np.size(first), np.nan)
    rows = [np.ravel(cell) if hasattr(cell, "__len__") else blank for cell in column]
    if any(len(row) != len(blank) for row in rows):
        raise Error(f"the arrays in the log's column {name} differ in length")
    return [(f"{name}.{place}", values) for place, values in enumerate(np.array(rows, np.float64).T)]


def _needs_64_bits(column: Any) -> bool:
    """Whether it has whole numbers that floats would run together. Columns keep them apart."""
    array = np.asarray(column)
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
    if hasattr(given, "columns"):
        # A fit's frame has both.
        has_both = {"q", "probability"} <= set(given.columns)
        return frame_table(name, given, ("probability" if holds_q else "q") if has_both else "")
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
