import math
import sys

import numpy as np
import pytest

from crossgap.channels import Spec
from crossgap.errors import CrossgapError
from crossgap.policy.load import load_policy
from crossgap.sim.rollout import following
from crossgap.sim.simulator import Step
from crossgap.sim.source import World, open_env
from crossgap.studies.scoring import score
from crossgap.tasks.transfer import targets
from crossgap.tasks.transfer.faults import Motors, Sensors, with_faults


class Mirror:
    """Reads the action that reached it, twice."""

    spec = Spec(("a", "b"), ("u",), 0.1, (-10.0,), (10.0,))

    def __init__(self, batch):
        self.batch = batch

    def reset(self, seeds, where):
        return np.zeros((self.batch, 2))

    def step(self, action):
        never = np.zeros(self.batch, bool)
        return Step(np.tile(action, 2), np.zeros(self.batch), never, never)


def started(motors=None, sensors=None, seeds=(0,)):
    world = with_faults(World(Mirror.spec, Mirror), motors or Motors(), sensors or Sensors())
    simulator = world.simulator(len(seeds))
    simulator.reset(np.array(seeds), np.ones(len(seeds), bool))
    return simulator


def readings(simulator, commands):
    return np.array([simulator.step(np.full((simulator.batch, 1), u)).obs for u in commands])


HALVING = 0.1 / math.log(2)  # the lag that follows half of a change in a step


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (Motors(), [4, 4, -2, 0.5]),
        (Motors(delay=0.2), [0, 0, 4, 4]),
        (Motors(delay=0.125), [0, 3, 4, -0.5]),
        (Motors(dead_zone=1), [3, 3, -1, 0]),
        (Motors(backlash=1.5), [2.5, 2.5, -0.5, -0.5]),
        (Motors(gain=0.5, offset=1), [3, 3, 0, 1.25]),
        (Motors(lag=HALVING), [2, 3, 0.5, 0.5]),
        (Sensors(lag=(HALVING, 0)), [2, 3, 0.5, 0.5]),
        (Sensors(gain=2, bias=(1, 0)), [9, 9, -3, 2]),
        (Sensors(quantum=(3, 0)), [3, 3, -3, 0]),
    ],
)
def test_faults_give_worked_values(fault, expected):
    simulator = started(fault) if isinstance(fault, Motors) else started(sensors=fault)
    assert readings(simulator, [4, 4, -2, 0.5])[:, 0, 0] == pytest.approx(expected)


def test_lost_packets_repeat_the_reading_but_never_the_last_command():
    sensors = Sensors(dropped=0.3, last_command=slice(1, 2))
    commands = np.linspace(1, 9, 1000)
    sensed, echoed = readings(started(Motors(delay=0.1), sensors), commands)[:, 0].T
    assert np.mean(np.diff(sensed) == 0) == pytest.approx(0.3, abs=0.05)
    assert echoed == pytest.approx(commands)


def test_an_episode_depends_on_its_seed_and_not_on_its_slot_or_its_forerunner():
    faults = Motors(delay=0.2, backlash=1, lag=0.1), Sensors(noise=(0.5, 0), lag=0.1, dropped=0.2)
    alone, shared = started(*faults, seeds=[5]), started(*faults, seeds=[1, 2])
    readings(shared, [9] * 3)
    shared.reset(np.array([0, 5]), np.array([False, True]))
    expected = readings(alone, [2] * 500)[:, 0]
    assert np.array_equal(readings(shared, [2] * 500)[:, 1], expected)
    assert np.std(expected[:, 0] - expected[:, 1]) == pytest.approx(0.5, rel=0.15)


@pytest.mark.parametrize("name", ["pendulum", "inverted_pendulum", "reacher", "hopper"])
def test_a_targets_body_starts_as_its_simulator_and_moves_otherwise(name):
    pair = getattr(targets, name)()
    assert pair.target().spec == open_env(pair.simulator).spec
    starts, ends = [], []
    for source in (pair.simulator, pair.body):
        simulator = open_env(source).simulator(1)
        starts.append(simulator.reset(np.array([0]), np.array([True])))
        ends.append(simulator.step(np.full((1, len(simulator.spec.act)), 0.5)).obs)
    assert np.allclose(*starts) and not np.allclose(*ends, atol=1e-4)


def test_missing_mujoco_is_answered_with_its_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(CrossgapError, match=r"pip install 'crossgap\[studies\]'"):
        targets.hopper()


def test_go1_walks_as_published_and_falls_only_when_commands_are_late(shared_data):
    pair = targets.go1(shared_data / "go1_policy")
    expert = following(load_policy(shared_data / "go1_policy" / "policy.onnx"))
    worlds = open_env(pair.simulator), pair.without_delay().target(), pair.target()
    clean, prompt, late = (score(world, expert, range(16)) for world in worlds)
    assert np.mean(clean["returns"]) == pytest.approx(363, abs=4)
    assert not any(clean["falls"] + prompt["falls"]) and 4 <= sum(late["falls"]) <= 13
