import numpy as np
import pytest

import crossgap
from crossgap.logs.episode import Episode
from crossgap.twin.doubts import drawing
from crossgap.twin.starts import start_biases
from crossgap.twin.terms import Term


def runs(count, pose, scatter, rng):
    return [Episode(rng.normal(pose, scatter, (3, len(pose)))) for _ in range(count)]


def test_only_a_small_clear_shift_of_a_repeatable_pose_is_a_bias():
    rng = np.random.default_rng(0)
    # Biased; not; far off; scattered; and one whose bias the physics would show.
    pose, scatter = np.array([0.3, 0, 2, 0.6, 0.3]), [0.05, 0.05, 0.05, 0.3, 0.05]
    real, sim = runs(20, pose, scatter, rng), runs(500, 0 * pose, scatter, rng)
    unseen, spread = np.arange(5) < 4, np.ones(5)
    ((term, (value, error)),) = start_biases(real, sim, unseen, spread).items()
    assert term == Term("sensor_bias", (0,))
    assert value == pytest.approx(0.3, abs=0.03) and error == pytest.approx(0.05 / 20**0.5, rel=0.3)
    assert not start_biases(real[:4], sim, unseen, spread)


def test_a_free_carts_position_bias_is_found_and_called_doubtful(cart, monkeypatch):
    class Homed(cart.Cart):
        def reset(self, **given):
            obs, info = super().reset(**given)
            obs[0] = self.x = 0.01 * self.x
            return obs, info

    robot = cart.Faulty(sensor=lambda readings, _: readings[-1] + np.array([0.2, 0]))
    robot.env = Homed(spring=0)
    monkeypatch.setattr("crossgap.twin.dynamics.STEPS", 3000)
    found = crossgap.diagnose(
        real=cart.logs(robot), env=lambda: Homed(spring=0), policy=cart.controller()
    )
    (effect,) = found.effects
    assert effect[:2] == ("sensor_bias", "x") and effect.low < 0.2 < effect.high < 0.21
    assert "another pose" in found.summary()
    draw = drawing(found.built.twin, found.built.explanations, play=False)
    biases = np.array([draw(np.random.default_rng(seed)).sensor_bias[0] for seed in range(300)])
    assert np.mean(biases > 0.19) == pytest.approx(0.8, abs=0.07) and np.abs(biases).min() < 1e-9
