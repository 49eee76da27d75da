import pickle

import gymnasium
import numpy as np
import pandas
import pytest
import qstar
from gymnasium.utils.env_checker import check_env
from scipy import sparse

# MDPtoolbox's forest, as actions x states x states, and its values at 0.9.
FOREST = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
REWARDS = np.array([[0, 0], [0, 1], [4, 2]])
VALUES = [26.244, 29.484, 33.484]


@pytest.mark.parametrize(
    ("name", "value", "limit"),
    [("Taxi-v4", 6.327464315, 200), ("FrozenLake-v1", 0.542025932, 100), ("CliffWalking-v1", -12.2478977, None)],
)
def test_gymnasium_tables_have_their_known_values(name, value, limit):
    model = qstar.Model.from_gymnasium(gymnasium.make(name))
    best = qstar.solve(model, gamma=0.99)
    assert (best.start_value, model.time_limit) == (pytest.approx(value, abs=1e-7), limit)
    assert best.error_bound <= 1e-9
    np.testing.assert_allclose(best.q[np.arange(model.states), best.policy], best.v, atol=1e-9)
    assert qstar.learn(model, gamma=0.99, seeds=2, steps=10).results[0]["settings"]["time_limit"] == limit


@pytest.mark.parametrize(
    "transitions",
    [
        FOREST,
        FOREST.transpose(1, 0, 2).astype(np.float64),
        FOREST.tolist(),
        [sparse.csr_matrix(matrix) for matrix in FOREST],
        sparse.coo_array(FOREST.transpose(1, 0, 2).reshape(6, 3)),
    ],
)
def test_arrays_dense_and_sparse_give_one_model(transitions):
    best = qstar.solve(qstar.Model.from_arrays(transitions, REWARDS, start=[0, 0, 1]), gamma=0.9)
    np.testing.assert_allclose([*best.v, best.start_value], [*VALUES, VALUES[2]])
    barred = qstar.solve(qstar.Model.from_arrays(transitions, np.where(REWARDS == 4, -np.inf, REWARDS)), gamma=0.9)
    assert np.isnan(barred.q[2, 0]) and barred.policy[2] == 1


@pytest.mark.parametrize("name", ["cliff", "gambler", "garnet", "blackjack"])
def test_any_model_is_a_gymnasium_environment(name):
    check_env(qstar.Model(name).to_gymnasium(), skip_render_check=True)


def test_the_environment_keeps_a_cut_apart_from_an_ending():
    env = qstar.Model("cliff").to_gymnasium(time_limit=13)
    for actions, flags in ([0] + [1] * 11 + [2], (True, False)), ([0] * 13, (False, True)):
        assert env.reset(seed=0)[0] == 36
        assert [env.step(action) for action in actions][-1][2:4] == flags


def test_models_and_results_pickle():
    model = qstar.Model("gambler:goal=10")
    copy = pickle.loads(pickle.dumps(model))
    best, again = qstar.solve(model), pickle.loads(pickle.dumps(qstar.solve(copy, gamma=1)))
    np.testing.assert_array_equal(best.q, again.q)
    assert (again.start_value, again.action_labels) == (best.start_value, model.action_labels)
    assert again.to_pandas().equals(best.to_pandas()) and len(again.to_polars()) == np.isfinite(best.q).sum()
    assert "&lt;svg" in again._repr_html_()


def test_errors_are_the_programs(program):
    with pytest.raises(qstar.Error) as raised:
        qstar.solve("forest", gamma=1)
    assert f"error: {raised.value}\n" == program("solve forest --gamma 1")
    with pytest.raises(FileNotFoundError):
        qstar.Model("absent.csv")
    with pytest.raises(ValueError, match="did you mean alpha"):
        qstar.learn("cliff", alpah=0.1)
    with pytest.raises(qstar.Error, match="state 0, action 0 sum to 0.5"):
        qstar.Model.from_arrays(FOREST / 2, REWARDS)


def test_an_environment_that_may_not_follow_its_table_is_refused():
    lake = gymnasium.make("FrozenLake-v1")
    for env in gymnasium.wrappers.TransformReward(lake, abs), gymnasium.make("Taxi-v4", fickle_passenger=True):
        with pytest.raises(qstar.Error, match="does not show"):
            qstar.Model.from_gymnasium(env)
    assert qstar.Model.from_gymnasium(gymnasium.wrappers.TimeLimit(lake.unwrapped, 7)).time_limit == 7


def test_costs_stay_costs():
    frame = pandas.DataFrame({"state": "s", "action": ["a", "b"], "next_state": "s", "probability": 1, "cost": [1, 5]})
    for model in qstar.Model(frame), qstar.Model.from_arrays(np.ones((1, 3, 1)), [[1, 5, np.inf]], costs=True):
        copy = pickle.loads(pickle.dumps(model))
        with pytest.raises(qstar.Error, match="minimize"):
            qstar.solve(copy, 0.9)
        assert qstar.solve(copy, 0.9, minimize=True).start_value == pytest.approx(10)
        assert copy.to_gymnasium().step(1)[1] == -5


def test_sparse_rows_may_be_stacked_by_action():
    model = qstar.Model.from_arrays(sparse.csr_matrix(FOREST.reshape(6, 3)), REWARDS, axes="ass")
    np.testing.assert_allclose(qstar.solve(model, 0.9).v, VALUES)


def test_quantecons_pair_form_needs_its_indices():
    states, actions = np.array([0, 1, 1, 2, 2, 2]), np.array([0, 0, 1, 0, 1, 2])
    transitions, rewards = sparse.csr_matrix(np.eye(3)[actions]), np.sqrt(states - actions)
    model = qstar.Model.from_arrays(transitions, rewards, s_indices=states, a_indices=actions)
    assert qstar.solve(model, gamma=0.9).v == pytest.approx([0, 1, 1.9])
    with pytest.raises(qstar.Error, match="s_indices"):
        qstar.Model.from_arrays(transitions, rewards)


def test_sparse_transitions_take_every_form_of_rewards():
    matrices = [sparse.csr_matrix(matrix) for matrix in FOREST]
    by_outcome = np.arange(18.0).reshape(2, 3, 3)
    for given, dense in [
        (sparse.csr_matrix(REWARDS), REWARDS),
        ([1, 2, 3], [1, 2, 3]),
        (by_outcome, by_outcome),
        ([sparse.csr_matrix(matrix) for matrix in by_outcome], by_outcome),
    ]:
        found, exact = (
            qstar.solve(qstar.Model.from_arrays(*pair), gamma=0.9).q for pair in [(matrices, given), (FOREST, dense)]
        )
        assert found == pytest.approx(exact)


def test_the_reward_of_a_state_with_no_transitions_is_paid_or_refused():
    transitions = np.zeros((3, 2, 3))
    transitions[0] = [[0, 1, 0], [0, 0, 1]]
    assert qstar.solve(qstar.Model.from_arrays(transitions, [-1, -50, 50]), gamma=0.9).v == pytest.approx([44, -50, 50])
    for given in transitions, sparse.csr_matrix(transitions.reshape(6, 3)):
        with pytest.raises(qstar.Error, match="state 2 has .* no transitions"):
            qstar.Model.from_arrays(given, [[-1, -1], [0, 0], [50, 50]])


def test_an_environment_is_held_to_its_table():
    from gymnasium.envs.toy_text import FrozenLakeEnv

    class Painful(FrozenLakeEnv):
        def step(self, action):
            state, reward, terminated, truncated, info = super().step(action)
            return state, reward - (terminated and not reward), terminated, truncated, info

    with pytest.raises(qstar.Error, match="paid -1"):
        qstar.Model.from_gymnasium(Painful())

    class Plain(FrozenLakeEnv):
        def reset(self, *, seed=None, options=None):
            gymnasium.Env.reset(self, seed=seed)
            self.s = 0
            return 0, {}

    env = Plain()
    del env.initial_state_distrib
    assert qstar.solve(qstar.Model.from_gymnasium(env), gamma=0.99).start_value == pytest.approx(0.542025932)


def test_labels_too_large_for_floats_stay_apart():
    log = {"observations": 2**60 + np.arange(2), "actions": [0, 0], "rewards": [1, 2], "terminals": [1, 1]}
    assert qstar.fit(log, gamma=0.9, algo="model").state_labels == [str(2**60), str(2**60 + 1)]
