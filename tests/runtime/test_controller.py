import subprocess
import sys

import numpy as np
import onnx
import pytest

from crossgap.channels import Spec
from crossgap.errors import CrossgapError
from crossgap.policy.load import load_policy
from crossgap.runtime import Controller

RUNNING_SUM = """
<ir_version: 8, opset_import: ["": 17]>
total (float[1, 3] x, float[1, 3] sum_in) => (float[1, 3] y, float[1, 3] sum_out) {
    sum_out = Add(x, sum_in)
    y = Neg(sum_out)
}
"""


@pytest.fixture
def controller(tmp_path):
    policy = load_policy(onnx.parser.parse_model(RUNNING_SUM))
    policy.with_spec(Spec(obs=("imu.gyro.0", "speed", "imu.gyro.1"))).save(tmp_path / "policy.onnx")
    return Controller(tmp_path / "policy.onnx")


def test_memory_is_carried_until_reset(controller):
    obs = np.random.default_rng(0).normal(size=(20, 3))

    for _ in range(2):
        actions = [controller.step(row) for row in obs]
        np.testing.assert_allclose(actions, -obs.cumsum(axis=0), atol=1e-5)
        controller.reset()


@pytest.mark.parametrize(
    "obs",
    [
        [1, 2, 3],
        np.array([[1, 2, 3]]),
        {"imu.gyro.1": 3, "speed": 2, "imu.gyro.0": 1, "unused": "text"},
        {"speed": [2.0], "imu.gyro": np.array([1, 3])},
    ],
)
def test_readings_by_position_channel_or_term(controller, obs):
    assert controller.step(obs).tolist() == [-1, -2, -3]


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    ("obs", "message"),
    [
        ([1, np.nan, 1], "'speed' is nan"),
        ([1, None, 1], "'speed' is nan"),
        ([-np.inf, 1, np.inf], "'imu.gyro.0' is -inf"),
        ([1, 1, 1e300], "'imu.gyro.1' is inf"),
        ([1, 1, 3e38], "result is not finite"),
        (1.0, "Expected 3"),
        ([1.0], "Expected 3"),
        (np.ones((2, 3)), "Expected 3"),
        (["a", "b", "c"], "Pass numbers"),
        ({"imu.gyro": [1, 1], "sped": 1}, "'speed'.*'sped'"),
        ({"imu.gyro": 1, "speed": 1}, "holds 1 values"),
    ],
)
def test_a_bad_reading_raises_and_leaves_the_memory(controller, obs, message):
    controller.step({"imu.gyro": [1, 3e38], "speed": 2})

    with pytest.raises(CrossgapError, match=message):
        controller.step(obs)

    assert controller.step([1, 1, -3e38]).tolist() == [-2, -3, 0]


def test_a_terms_values_go_by_their_number_not_by_the_policys_order(tmp_path):
    policy = load_policy(onnx.parser.parse_model(RUNNING_SUM))
    policy.with_spec(Spec(obs=("q.1", "q.0", "v.2"))).save(tmp_path / "policy.onnx")
    controller = Controller(tmp_path / "policy.onnx")

    assert controller.step({"q": [10, 11], "v.2": 5}).tolist() == [-11, -10, -5]
    with pytest.raises(CrossgapError, match="only some"):
        controller.step({"q": [10, 11], "v": [5]})


def test_files_that_are_not_a_crossgap_policy(tmp_path):
    onnx.save(onnx.parser.parse_model(RUNNING_SUM), tmp_path / "theirs.onnx")

    with pytest.raises(CrossgapError, match="load_policy"):
        Controller(tmp_path / "theirs.onnx")
    with pytest.raises(CrossgapError, match="Cannot load"):
        Controller(tmp_path / "absent.onnx")


def test_only_numpy_and_onnx_runtime_are_imported():
    code = """
import sys, numpy, onnxruntime
before = set(sys.modules)
import crossgap.runtime
added = {name.split(".")[0] for name in set(sys.modules) - before}
print(*added - sys.stdlib_module_names - {"numpy"})
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["crossgap"]
