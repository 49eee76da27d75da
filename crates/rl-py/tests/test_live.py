import threading

import gymnasium
import numpy as np
import pytest
import qstar
from gymnasium import spaces


class Loop(gymnasium.Env):
    """One state that pays 1, and stops after ten steps in the way that it is told."""

    observation_space = spaces.Tuple([spaces.Discrete(2, start=5), spaces.Discrete(3)])
    action_space = spaces.Discrete(1, start=7)

    def __init__(self, flags):
        self.flags = flags

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return (6, 1), {}

    def step(self, action):
        assert action == 7
        self.steps += 1
        return (6, 1), 1.0, *(self.flags() if self.steps == 10 else (False, False)), {}


@pytest.mark.parametrize(("flags", "value"), [((False, True), 10), ((True, False), 1 / 0.19)])
@pytest.mark.parametrize("options", [{}, {"algo": "double-q"}, {"features": "aggregate"}])
def test_a_cut_bootstraps_and_an_ending_does_not(flags, value, options):
    runs = qstar.learn(Loop(lambda: flags), gamma=0.9, steps=30_000, alpha=0.01, **options)
    learned = runs.functions[0].predict([6, 1]) if "features" in options else runs.q[0][4]
    assert learned[0] == pytest.approx(value, abs=0.1)
    assert runs.results[0]["episode_return"]["mean"] == runs.results[0]["greedy_return"]["mean"] == 10


def test_the_environments_exception_comes_back_as_it_was_raised():
    fault = ZeroDivisionError("in the environment")

    def fail():
        raise fault

    with pytest.raises(ZeroDivisionError) as raised:
        qstar.learn(Loop(fail), gamma=0.9)
    assert raised.value is fault and raised.traceback[-1].name == "fail"


def test_a_masked_action_is_never_taken_and_never_in_a_maximum():
    # Action 1 is barred, and would otherwise keep its first value of 0.
    model = qstar.Model.from_arrays(
        [[[0, 1, 0], [0, 0, 0]], [[0, 0, 1], [0, 0, 0]], [[0, 0, 0]] * 2], [[0, 0], [-5, 0], [0, 0]], start=[1, 0, 0]
    )
    algos = ["q-learning", "expected-sarsa", "double-q", "n-step-sarsa", "q-lambda", "dyna-q", "mc", "greedy-gq"]
    runs = qstar.learn(model.to_gymnasium(), algos, gamma=1, episodes=200, alpha=0.5, epsilon=1)
    for q, result in zip(runs.q, runs.results, strict=True):
        assert (q[0, 0], result["steps"]) == (pytest.approx(-5, abs=1e-3), 400) and np.isnan(q[:2, 1]).all()


def test_a_mask_may_change_and_an_empty_one_at_a_cut_still_bootstraps():
    class Arms(gymnasium.Env):
        observation_space, action_space = spaces.Discrete(1), spaces.Discrete(20)

        def reset(self, *, seed=None, options=None):
            self.steps = 0
            return 0, {"action_mask": np.arange(20) == 19}

        def step(self, action):
            assert action == 19 - self.steps % 2
            self.steps += 1
            mask = (np.arange(20) == 19 - self.steps % 2) & (self.steps < 4)
            return 0, 1.0, False, self.steps == 4, {"action_mask": mask}

    np.testing.assert_allclose(qstar.learn(Arms(), gamma=0.9, steps=4000, alpha=1).q[0][0, 18:], 10)


def test_gymnasiums_own_problems_are_learned_and_seeds_repeat():
    env = gymnasium.make("CliffWalking-v1")
    first, again = (qstar.learn(env, gamma=1, episodes=400, alpha=0.5, seeds=2) for _ in range(2))
    assert first.results == again.results and first.results[0]["greedy_return"]["mean"] == -13
    assert qstar.check(qstar.Model.from_gymnasium(env), first.q[0], gamma=1).regret == 0

    pole = gymnasium.make("CartPole-v1")
    with pytest.raises(qstar.Error, match="give bounds"):
        qstar.learn(pole, gamma=0.99)
    bounds = np.array([2.4, 3, 0.21, 3.5])[:, None] * [-1, 1]
    assert (
        qstar.learn(pole, "sarsa-lambda", 0.99, steps=20_000, bounds=bounds).results[0]["greedy_return"]["mean"] > 100
    )


@pytest.mark.parametrize(("options", "steps"), [({}, 20_000), ({"features": "one-hot"}, 500)])
def test_arms_that_come_and_go_are_each_worth_what_they_pay(options, steps):
    class Arms(gymnasium.Env):
        observation_space, action_space = spaces.Discrete(1), spaces.Discrete(8)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {"action_mask": (self.np_random.random(8) < 0.5) | (np.arange(8) == 0)}

        def step(self, action):
            return 0, float(action), True, False, {}

    runs = qstar.learn(Arms(), gamma=1, steps=steps, alpha=0.5, epsilon=1, **options)
    np.testing.assert_allclose(runs.q[0][0], np.arange(8), atol=0.2)


def test_one_run_of_blackjack_has_an_honest_interval():
    found = qstar.learn(gymnasium.make("Blackjack-v1"), gamma=1).results[0]["greedy_return"]
    # No policy earns more than -0.04.
    assert -0.2 < found["low"] < -0.04 and 0.02 < found["high"] - found["low"] < 0.1


def test_the_environment_itself_takes_only_the_steps_that_were_asked_for():
    env = gymnasium.wrappers.RecordEpisodeStatistics(Loop(lambda: (True, False)), buffer_length=10_000)
    runs = qstar.learn(env, ["q-ucb"], gamma=0.9, steps=3_000)
    assert sum(env.length_queue) == 3_000 and runs.results[0]["greedy_return"]["mean"] == 10


def test_one_that_cannot_be_copied_takes_its_own_trials():
    env = Loop(lambda: (True, False))
    env.lock = threading.Lock()
    with pytest.warns(match="cannot be copied"):
        assert qstar.learn(env, gamma=0.9, steps=100).results[0]["greedy_return"]["mean"] == 10


def test_one_that_never_ends_has_a_reward_per_step():
    runs = qstar.learn(Loop(lambda: (False, False)), ["q-learning", "sarsa"], gamma=0.9, steps=2_000)
    assert runs.results[0]["reward_per_step"]["mean"] == runs.results[0]["greedy_reward_per_step"]["mean"] == 1
    assert runs.best[0]["measure"] == "greedy_reward_per_step" and "reward of a greedy step" in str(runs)


def test_defaults_and_auto_reach_a_long_horizon():
    model = qstar.Model("garnet:states=5,actions=2,branching=2")
    exact = qstar.solve(model, gamma=0.99).q
    runs = qstar.learn(model.to_gymnasium(), ["q-learning", "auto"], gamma=0.99, epsilon=0.5)
    assert all(q == pytest.approx(exact, rel=0.02) for q in runs.q)


def test_the_step_size_follows_short_episodes():
    def alpha(**options):
        return qstar.learn(Loop(lambda: (True, False)), gamma=1, steps=10, **options).results[0]["settings"]["alpha"]

    assert "scale=79," in alpha()
    assert "scale=200," in alpha(rollouts=0)


def test_a_live_run_starts_from_a_table():
    table = np.arange(6.0).reshape(6, 1)
    runs = qstar.learn(Loop(lambda: (False, True)), gamma=0.5, steps=1, initial=table, run_tables=True)
    table[4] = 1 + 0.5 * 4
    assert np.array_equal(runs.run_tables[0], [table])


def test_a_function_names_the_environments_own_actions():
    runs = qstar.learn(Loop(lambda: (True, False)), gamma=0.9, steps=10, features="aggregate")
    assert runs.functions[0].actions == ["7"]


def test_a_table_that_cannot_fit_is_an_error():
    env = Loop(lambda: (True, False))
    env.observation_space = spaces.MultiDiscrete([10**6, 10**6])
    with pytest.raises(qstar.Error, match="memory"):
        qstar.learn(env, gamma=0.9)
    with pytest.raises(qstar.Error, match="memory"):
        qstar.Model.from_arrays(np.ones((1, 1, 1)), np.broadcast_to(0.0, (10**6, 10**6)))
