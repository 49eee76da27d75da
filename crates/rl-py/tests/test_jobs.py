import _thread
import pickle
import re
import threading
from pathlib import Path

import numpy as np
import pandas
import polars
import pyarrow
import pytest
import qstar


def test_results_equal_the_programs(program):
    runs = qstar.learn(
        qstar.Model("cliff"), ["q-learning", "sarsa-lambda"], seeds=20, steps=5e3, lambda_=0.5, threads=1
    )
    assert (
        runs.results
        == program("learn cliff --algo q-learning,sarsa-lambda --seeds 20 --steps 5e3 --lambda 0.5")["results"]
    )
    copy = pickle.loads(pickle.dumps(runs))
    assert copy.q[1].shape == (48, 4) and "sarsa-lambda" in str(copy)
    assert copy.to_pandas().q_error[:20].mean() == pytest.approx(runs.results[0]["q_error"]["mean"])
    assert len(copy.to_polars("curves").filter(measure="regret")) == 2


def test_tables_are_graded_in_every_form():
    model = qstar.Model("cliff")
    best = qstar.solve(model)
    assert qstar.check(model, best.q).q_error == 0
    assert qstar.check("cliff", best.q + 1).q_error == pytest.approx(1)
    rows = {state: row for state, row in enumerate(best.q) if not np.isnan(row).any()}
    pairs = {(state, action): q for state, row in rows.items() for action, q in enumerate(row)}
    for table in pandas.DataFrame(best.q)[::-1], rows, pairs:
        assert qstar.check(model, table).q_error == 0
    for policy in best.policy, best, np.eye(4)[best.policy] * (best.policy >= 0)[:, None], best.to_pandas():
        assert qstar.check(model, policy=policy).regret == 0
    with pytest.raises(qstar.Error, match="48 states"):
        qstar.check(model, np.zeros((4, 48)))


def test_a_behaviour_and_features_can_be_arrays():
    options = {"algo": "expected-sarsa", "steps": 1000, "seeds": 2, "alpha": 0.1, "behaviour": np.full((3, 2), 0.5)}
    np.testing.assert_array_equal(
        qstar.learn("forest", features=np.eye(3), **options).q, qstar.learn("forest", **options).q
    )


def test_a_log_is_the_same_from_a_file_frames_and_arrays(program):
    program("collect cliff --episodes 60 --time-limit 300 --out log.csv")
    expected = program("fit log.csv --gamma 0.9")
    frame = pandas.read_csv("log.csv")
    forms = [
        "log.csv",
        frame,
        frame.astype({"action": "category", "terminated": bool, "next_state": "Int64"}).set_index(["episode", "step"]),
        frame.assign(step=pandas.to_datetime(frame.step, unit="D"))
        .sample(frac=1, random_state=0)
        .sort_values("episode"),
        polars.read_csv("log.csv"),
        {name: frame[name].to_numpy() for name in frame},
        frame.to_dict("list"),
    ]
    for log in forms:
        fitted = qstar.fit(log, gamma=0.9)
        assert (
            fitted.estimate == pytest.approx(expected["estimate"])
            and fitted.counts[36].sum() == (frame.state == 36).sum()
        )
    assert qstar.check("cliff", fitted, gamma=0.9, missing="uniform").policy_value > fitted.logged_return["mean"]
    own = qstar.evaluate(frame, "uniform", gamma=0.9).estimate
    assert own == program("evaluate log.csv --policy uniform --gamma 0.9")["estimate"]
    assert own["low"] < qstar.check("cliff", policy=np.full((48, 4), 0.25), gamma=0.9).policy_value < own["high"]


def test_labels_survive_every_kind_of_column():
    big = 2**60
    log = {"state": [big, big + 1] * 30, "action": [True, False] * 30, "reward": [0, 1] * 30}
    log |= {"next_state": [big + 1, None] * 30, "unused": [[1, 2]] * 60}
    for form in log, polars.DataFrame(log), polars.LazyFrame(log), pandas.DataFrame(log, dtype=object):
        fitted = qstar.fit(form, gamma=0.5)
        assert fitted.state_labels == [str(big), str(big + 1)] and fitted.q[0, 0] == pytest.approx(0.5)
        for policy in fitted, fitted.to_pandas(), {big: True, big + 1: False}:
            assert qstar.evaluate(form, policy, gamma=0.5).estimate["mean"] == pytest.approx(0.5)


def test_an_array_is_no_policy_for_a_log_with_other_labels():
    log = {"state": [0] * 90, "action": [1, 2, 3] * 30, "reward": [0, 0, 1] * 30, "terminated": [True] * 90}
    with pytest.raises(qstar.Error, match="has the label 3"):
        qstar.evaluate(log, qstar.fit(log, gamma=0.9).policy, gamma=0.9)


def test_figures_are_written():
    paths = qstar.learn("cliff", seeds=2, steps=100, checkpoints=2).figures("figures")
    assert paths and all(path.read_text("utf-8").startswith("<svg") for path in paths)


def test_a_function_is_fitted_from_arrays_and_kept():
    states = np.random.default_rng(0).random((200, 2))
    log = {
        "observations": states,
        "actions": np.arange(200) % 2,
        "next_observations": states,
        "terminals": np.ones(200, bool),
    }
    fitted = qstar.fit({**log, "rewards": states @ [2, 3] * log["actions"]}, gamma=0.9, features="raw")
    np.testing.assert_allclose(fitted.function.predict([1, 1]), [0, 5], atol=1e-9)
    fitted.function.save("function.json")
    for copy in qstar.Function.load("function.json"), pickle.loads(pickle.dumps(fitted)).function:
        np.testing.assert_array_equal(copy.predict(states), fitted.function.predict(states))


def test_a_long_call_frees_other_threads_shows_progress_and_hears_ctrl_c():
    shares, has_begun = [], threading.Event()
    interrupter = threading.Thread(target=lambda: has_begun.wait() and _thread.interrupt_main())
    interrupter.start()
    with pytest.raises(KeyboardInterrupt):
        qstar.learn("cliff", steps=1e13, progress=lambda share: (shares.append(share), share and has_begun.set()))
    interrupter.join()
    assert 0 < shares[-1] < 1


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_examples_run(page):
    text = (Path(__file__).parents[3] / page).read_text("utf-8")
    for name, content in re.findall(r"```toml\n# (\S+)\n(.*?)```", text, re.S):
        Path(name).write_text(content)
    blocks = re.findall(r"```python\n(.*?)```", text, re.S)
    assert blocks
    exec("\n".join(blocks), {"__name__": "__main__"})


def test_what_version_0_1_0_pickled_opens():
    stored = pickle.loads((Path(__file__).parents[2] / "rl-cli/tests/released/python.pickle").read_bytes())
    again = qstar.solve(stored["model"], 0.99)
    np.testing.assert_allclose(stored["solved"].q, again.q, atol=1e-9)
    assert stored["solved"].start_value == pytest.approx(0.542025932) and "<svg" in stored["solved"].report()
    learned = qstar.learn("frozen-lake", "q-learning", seeds=4, steps=2_000, alpha="polynomial:power=0.75")
    np.testing.assert_array_equal(stored["learned"].q[0], learned.q[0])
    np.testing.assert_allclose(stored["learned"].to_pandas()["q_error"], learned.to_pandas()["q_error"])
    assert stored["fitted"].policy.tolist() == [[0, 1]] and stored["fitted"].estimate["mean"] == pytest.approx(1)


def test_a_policy_is_the_same_as_an_array_a_wide_frame_or_a_series():
    model = qstar.Model("frozen-lake")
    best = qstar.solve(model, 0.9).policy.clip(0)
    soft = 0.6 * np.eye(4)[best] + 0.1
    regret = qstar.check(model, policy=soft, gamma=0.9).regret
    assert (
        qstar.check(model, policy=pandas.DataFrame(soft), gamma=0.9).regret == pytest.approx(regret) and regret > 0.01
    )
    for series in (pandas.Series(best), pandas.Series(best).iloc[::-1]):
        assert qstar.check(model, policy=series, gamma=0.9).regret == 0


def test_listed_checkpoints_an_initial_table_and_each_runs_table():
    best = qstar.solve("gridworld-5x5")
    for initial in (best, best.q, best.to_pandas()):
        runs = qstar.learn("gridworld-5x5", seeds=3, steps=100, checkpoints=[10], initial=initial, run_tables=True)
        assert sorted(set(runs.to_pandas("curves")["steps"])) == [10, 100]
        for tables in pickle.loads(pickle.dumps(runs)).run_tables:
            assert tables == pytest.approx(np.stack([best.q] * 3), abs=1e-7)


def test_cells_that_are_arrays_of_floats_are_observations():
    observations = np.random.default_rng(0).random((40, 2))
    rest = {"action": [0] * 40, "reward": observations @ [1, 2], "terminated": [True] * 40}
    for frame in (
        pandas.DataFrame({"state": list(observations), **rest}),
        polars.DataFrame({"state": observations, **rest}),
    ):
        function = qstar.fit(frame, gamma=0.9, features="raw").function
        assert function.predict([0.5, 0.25])[0] == pytest.approx(1)


def test_an_arrow_table_is_a_log():
    table = pyarrow.table({"s": ["a", "b"], "a": [0, 0], "r": [1.0, 2.0], "sp": ["b", None]})
    assert qstar.fit(table, gamma=0.5, algo="model").q[:, 0] == pytest.approx([2, 2])
