import dataclasses
import re
import tomllib
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy.linalg import expm
from scipy.signal import lfilter

from crossgap.channels import Spec, numbered
from crossgap.errors import CrossgapError
from crossgap.logs.episode import Episode
from crossgap.logs.load import load_logs
from crossgap.logs.mapping import Mapping
from crossgap.logs.wiring import check_wiring

PENDULUM = Spec(obs=("cos", "sin", "speed"), act=("torque",), dt=0.05)
LEG = Spec(obs=(*numbered("q", 5), *numbered("v", 5)), act=numbered("u", 3), dt=0.01)
DEGREES = 180 / np.pi


def coloured(rng, shape, memory=0.9):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape), axis=0)


def swing_up(obs):
    cos, sin, speed = obs
    if cos > 0.85:
        return -10 * sin - 2 * speed
    return -speed * (speed**2 / 2 + 15 * (cos - 1))


def pendulum(seed, *, expert=True, delay=0, gain=1.0, noise=0.0, start=None, push=0.7):
    rng, env, episodes = np.random.default_rng(seed), gym.make("Pendulum-v1").unwrapped, []
    for index in range(10):
        obs, _ = env.reset(seed=100 * seed + index)
        if start is not None:
            env.state = np.array([start, 0.0]) + rng.normal(0, push / 10, 2)
            obs = env._get_obs()
        readings, actions = [], [0.0] * delay
        for nudge in push * coloured(rng, 150, 0.7):
            readings.append(obs + noise * rng.normal(size=3))
            actions.append(np.clip(expert * swing_up(readings[-1]) + nudge, -2, 2))
            obs = env.step([gain * actions[-1 - delay]])[0]
        episodes.append(Episode(np.array(readings), np.array(actions[delay:])[:, None]))
    return episodes


def leg(seed, *, delay=0, gain=1.0, noise=0.0, push=1.0, stiffer=1.0, memory=0.9):
    """Five coupled, sprung joints; three have motors."""
    build, rng = np.random.default_rng(0), np.random.default_rng(seed)
    coupling = build.normal(size=(5, 5))
    stiffness = stiffer * (12 * coupling @ coupling.T + 40 * np.eye(5))
    system = np.zeros((13, 13))
    system[:5, 5:10] = np.eye(5)
    system[5:10] = np.hstack([-stiffness, -3 * np.eye(5), 30 * np.eye(5)[:, 2:]])
    step, episodes = expm(system * LEG.dt)[:10], []
    for _ in range(8):
        actions = push * coloured(rng, (300 + delay, 3), memory)
        states = [0.1 * push * rng.normal(size=10)]
        for action in actions[:299]:
            states.append(step @ np.append(states[-1], gain * action))
        episodes.append(Episode(states + noise * rng.normal(size=(300, 10)), actions[delay:]))
    return episodes


def miswire(episodes, scale=(), swap=()):
    changed = []
    for episode in episodes:
        table = np.hstack([episode.obs, episode.act])
        for column, factor in dict(scale).items():
            table[:, column] *= factor
        table[:, list(swap)] = table[:, list(swap)[::-1]]
        changed.append(Episode(*np.hsplit(table, [episode.obs.shape[1]])))
    return changed


def complaint(real, sim, spec, mapping=None):
    try:
        check_wiring(real, sim, spec, mapping)
    except CrossgapError as error:
        return str(error)
    return None


def assert_mended(wrong, right, sim, spec):
    """The message's own lines, read as job.toml, must bring back the right logs."""
    message = complaint(wrong, sim, spec)
    assert message, "the mistake was not found"
    lines = "\n".join(re.findall(r"wiring\..*", message))
    mapping = Mapping.from_settings(tomllib.loads(lines), Path())
    mended = load_logs(wrong, spec, mapping).episodes
    np.testing.assert_allclose(mended[0].obs, right[0].obs, rtol=1e-4, atol=1e-6, err_msg=message)
    if right[0].act is not None:
        np.testing.assert_allclose(mended[0].act, right[0].act, rtol=1e-4, atol=1e-6)
    assert complaint(mended, sim, spec, mapping) is None


@pytest.fixture(scope="module")
def swings():
    return pendulum(0), pendulum(1, delay=1, gain=0.8, noise=0.02)


@pytest.fixture(scope="module")
def legs():
    return leg(0), leg(1, delay=2, gain=0.7, noise=0.005, stiffer=1.2)


@pytest.mark.parametrize(
    "fault",
    [
        {"scale": {2: DEGREES}},
        {"scale": {2: 1 / DEGREES}},
        {"scale": {3: 1000}},
        *({"scale": {column: -1}} for column in range(4)),
        {"swap": (0, 1)},
        {"swap": (1, 2)},
        {"scale": {2: -DEGREES}},
    ],
    ids=str,
)
def test_a_miswired_pendulum_is_mended_by_the_lines_given(swings, fault):
    sim, real = swings
    assert_mended(miswire(real, **fault), real, sim, PENDULUM)


@pytest.mark.parametrize(
    "fault",
    [
        {"scale": dict.fromkeys(range(5), DEGREES)},
        {"scale": dict.fromkeys(range(10), DEGREES)},
        {"scale": {0: 1000}},
        {"scale": {3: -1}},
        {"scale": {8: -1}},
        {"scale": {11: -1}},
        {"scale": {2: -1, 7: -1}},
        {"swap": (2, 3)},
        {"swap": (10, 12)},
        {"swap": (2, 7, 8, 3)},
        {"scale": {0: 1000, 9: -1}, "swap": (10, 11)},
    ],
    ids=str,
)
def test_a_miswired_leg_is_mended_by_the_lines_given(legs, fault):
    sim, real = legs
    assert_mended(miswire(real, **fault), real, sim, LEG)


@pytest.mark.parametrize("sim", [{}, {"start": 0.0}, {"expert": False}, {"push": 0.0}], ids=str)
def test_an_honest_pendulum_raises_no_alarm(sim):
    simulated = pendulum(0, **sim)
    for real in (
        {"delay": 4, "noise": 0.05},
        {"gain": 0.3},
        {"gain": 0.0},
        {"expert": False},
        {"expert": False, "start": np.pi},
        {"expert": False, "start": np.pi, "push": 0.0, "noise": 0.01},
        {"start": 0.0, "push": 0.1},
    ):
        assert complaint(pendulum(1, **real), simulated, PENDULUM) is None, real


@pytest.mark.parametrize(
    "real",
    [
        {"gain": 3.0},
        {"gain": 0.33, "stiffer": 3.0},
        {"delay": 8, "memory": 0.3},
        {"push": 0.0, "noise": 0.004},
        {"push": 1 / DEGREES},
        {"noise": 0.3},
    ],
    ids=str,
)
def test_an_honest_leg_raises_no_alarm(legs, real):
    assert complaint(leg(2, **real), legs[0], LEG) is None


@pytest.mark.parametrize("ratio", [50, DEGREES, 200, 1000])
@pytest.mark.parametrize("memory", [0.0, 0.95])
@pytest.mark.parametrize("level", [0.0, 9.81])
def test_a_quiet_simulated_channel_may_be_noisy_on_the_robot(legs, ratio, memory, level):
    rng = np.random.default_rng(0)
    spec = dataclasses.replace(LEG, obs=(*LEG.obs, "side"))
    sim = [Episode(np.c_[e.obs, level + 0.005 * e.obs[:, 0]], e.act) for e in legs[0]]
    spread = ratio * np.concatenate([e.obs[:, -1] for e in sim]).std()
    for noise, offset in ((1, 0), (0.1, 1)):
        real = []
        for e in legs[1]:
            side = noise * coloured(rng, len(e), memory) + offset * rng.normal()
            real.append(Episode(np.c_[e.obs, level + spread * side], e.act))
        assert complaint(real, sim, spec) is None


def test_a_term_is_mended_in_place_and_a_stated_scale_overrules(legs):
    sim, real = legs
    wrong = miswire(real, scale={1: -1}, swap=(10, 11))
    fields = {"q": numbered("angle", 5), "v": numbered("rate", 5), "u": ("a", "b", "c")}
    terms = [{"name": name, "fields": list(own)} for name, own in fields.items()]
    settings = {"obs": terms[:2], "act": terms[2:]}

    message = complaint(wrong, sim, LEG, Mapping.from_settings(settings, Path()))

    assert 'term "q":\n    scale = [1, -1, 1, 1, 1]' in message
    assert 'term "u":\n    fields = ["b", "a", "c"]' in message
    terms[0]["scale"] = terms[2]["scale"] = 1
    assert complaint(wrong, sim, LEG, Mapping.from_settings(settings, Path())) is None


def test_a_sign_that_the_logs_cannot_place_is_said_to_be_in_doubt():
    speeds = [coloured(np.random.default_rng(seed), 400, 0.97) for seed in range(8)]
    runs = [np.c_[np.cumsum(speed) * 0.02, speed] for speed in speeds]
    real, sim = [Episode(run * [1, -1]) for run in runs[:4]], [Episode(run) for run in runs[4:]]
    assert "cannot tell" in complaint(real, sim, Spec(obs=("x", "v")))


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_a_factor_of_1000_is_found_in_units_other_than_metres(legs, factor):
    sim, real = legs
    wrong = [Episode(run.obs * np.r_[factor, np.ones(9)], run.act) for run in real]
    assert_mended(wrong, real, sim, dataclasses.replace(LEG, units={"q.0": "N"}))


def test_a_load_that_pushes_the_same_way_in_both_logs_is_not_flipped():
    """Only another channel's relation speaks for a flip, and the robot's coupling differs."""

    def runs(seed, coupling):
        rng, episodes = np.random.default_rng(seed), []
        for _ in range(8):
            load, other = 3 + coloured(rng, 400, 0.99), coloured(rng, 400, 0.99)
            drift = np.cumsum(coupling * (load - 3) + 0.3 * other) / 100
            episodes.append(Episode(np.c_[drift, load, other]))
        return episodes

    assert complaint(runs(1, -1), runs(0, 1), Spec(obs=("drift", "load", "other"), dt=0.01)) is None


def test_millimetres_are_found_on_top_of_an_honest_gap():
    noise = [coloured(np.random.default_rng(seed), (400, 1), 0.95) for seed in range(8)]
    sim, real = [Episode(0.2 * n) for n in noise[:4]], [Episode(1.2 * n) for n in noise[4:]]
    assert_mended([Episode(1000 * e.obs) for e in real], real, sim, Spec(obs=("x",), dt=0.02))


WRENCH = ("fx", "fy", "fz", "tx", "ty", "tz")
POSE = ("x", "y", "z", "roll", "pitch", "yaw")


def snap(shared_data, names, real="*", dt=0.02):
    spec = Spec(obs=names, dt=dt)
    folder = shared_data / "hiro_snap"
    sides = folder / f"real/run_{real}.csv.gz", folder / "sim/run_[01]*"
    return spec, *(load_logs(side, spec).episodes for side in sides)


@pytest.mark.parametrize("real", ["0*", "3*"])
@pytest.mark.parametrize("dt", [0.005, 0.05])
def test_the_snap_assembly_raises_no_alarm(shared_data, real, dt):
    spec, *sides = snap(shared_data, WRENCH + POSE, real, dt)
    for columns in (slice(6), slice(12), slice(3), slice(6, 12)):
        cut = [[Episode(e.obs[:, columns]) for e in side] for side in sides]
        assert complaint(*cut, Spec(obs=spec.obs[columns], dt=dt)) is None


@pytest.mark.parametrize(("column", "factor"), [(2, 1000), (2, -1), (6, 1000), (10, DEGREES)])
def test_mistakes_in_the_snap_assembly_are_found_without_actions(shared_data, column, factor):
    spec, real, sim = snap(shared_data, WRENCH + POSE, "0*")
    scale = np.where(np.arange(12) == column, factor, 1)
    assert_mended([Episode(e.obs * scale) for e in real], real, sim[1:], spec)
