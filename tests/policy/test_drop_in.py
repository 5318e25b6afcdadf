import numpy as np
import onnx
import pytest

from crossgap.channels import Spec
from crossgap.errors import CrossgapError
from crossgap.policy.drop_in import drop_in
from crossgap.policy.export import export
from crossgap.policy.join import prepend
from crossgap.policy.load import load_policy


def adapted(original):
    return prepend(export(lambda obs: obs - 0.5, 6), load_policy(original))


def assert_same_interface(model, original):
    onnx.checker.check_model(model, full_check=True)
    graph = onnx.load_from_string(original).graph
    assert (model.graph.input, model.graph.output) == (graph.input, graph.output)


@pytest.mark.parametrize("shape", [(1, 6), (6,), (1, 2, 3), (4, 6)])
def test_shapes_and_metadata_stay(torch, to_onnx, module, actor, bare, shape):
    net = module(lambda obs: actor(obs.flatten(1) if len(shape) == 3 else obs), actor)
    original = onnx.load_from_string(to_onnx(net, torch.zeros(shape), input_names=["obs"]))
    onnx.helper.set_model_props(original, {"action_scale": "0.250"})
    obs = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    limits = Spec(low=(-0.1,) * 3, high=(0.1,) * 3)

    model = drop_in(adapted(original).with_spec(limits), original)

    assert_same_interface(model, original.SerializeToString())
    assert original.metadata_props[0] in model.metadata_props
    expected = bare(original, obs=obs - 0.5)[0].clip(-0.1, 0.1)
    np.testing.assert_allclose(bare(model, obs=obs)[0], expected, atol=1e-6, strict=True)


def test_other_outputs_are_still_the_originals(torch, to_onnx, module, actor, bare):
    def forward(joints, speeds):
        action = actor(torch.cat([joints, speeds], dim=1))
        return action, action.sum(1)

    names = {"input_names": ["joints", "speeds"], "output_names": ["action", "value"]}
    free = {name: {0: "n"} for name in ("joints", "speeds", "action", "value")}
    example = torch.zeros(1, 3), torch.zeros(1, 3)
    original = to_onnx(module(forward, actor), *example, dynamic_axes=free, **names)
    joints, speeds = np.random.default_rng(0).normal(size=(2, 5, 3)).astype(np.float32)

    model = drop_in(adapted(original), original)

    assert_same_interface(model, original)
    action, value = bare(model, joints=joints, speeds=speeds)
    expected = bare(original, joints=joints - 0.5, speeds=speeds - 0.5)[0]
    np.testing.assert_allclose(action, expected, atol=1e-6)
    np.testing.assert_allclose(value, bare(original, joints=joints, speeds=speeds)[1], atol=1e-6)


def test_the_originals_memory_stays(to_onnx, recurrent, bare):
    net, example, names, _ = recurrent("LSTM", layers=2)
    original = to_onnx(net, *example, **names)
    rng = np.random.default_rng(0)
    obs, h, c = (rng.normal(size=tensor.shape).astype(np.float32) for tensor in example)

    model = drop_in(adapted(original), original)

    assert_same_interface(model, original)
    expected = bare(original, obs=obs - 0.5, h_in=h, c_in=c)
    for result, wanted in zip(bare(model, obs=obs, h_in=h, c_in=c), expected, strict=True):
        np.testing.assert_allclose(result, wanted, atol=1e-6)


def test_new_memory_is_refused(torch, to_onnx, actor):
    original = to_onnx(actor, torch.zeros(1, 6))
    policy = prepend(export(lambda obs, state: (obs + state, obs), 6, 6), load_policy(original))

    with pytest.raises(CrossgapError, match="--drop-in"):
        drop_in(policy, original)
