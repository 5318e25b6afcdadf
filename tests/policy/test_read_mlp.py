import numpy as np
import pytest

from crossgap.policy.load import load_policy
from crossgap.policy.mlp import Dense
from crossgap.policy.read_mlp import read_mlp

OBS = np.random.default_rng(0).normal(scale=3, size=(50, 6)).astype(np.float32)


def assert_reads(torch, net, graph):
    mlp = read_mlp(load_policy(graph))
    np.testing.assert_allclose(mlp(OBS), net(torch.tensor(OBS)).detach(), atol=1e-5)


@pytest.mark.parametrize("dynamo", [False, True])
def test_a_normalised_elu_network(torch, to_onnx, actor, dynamo):
    assert_reads(torch, actor, to_onnx(actor, torch.zeros(1, 6), dynamo=dynamo))


@pytest.mark.parametrize(
    "name",
    [
        "ReLU",
        "ReLU6",
        "Tanh",
        "SiLU",
        "GELU",
        "SELU",
        "LeakyReLU",
        "Softplus",
        "Softsign",
        "Mish",
        "Softmax",
        "LogSoftmax",
    ],
)
def test_activations_as_an_old_opset_spells_them(torch, to_onnx, name):
    nn = torch.nn
    net = nn.Sequential(nn.Linear(6, 8), getattr(nn, name)(), nn.Linear(8, 2, bias=False))

    assert_reads(torch, net, to_onnx(net, torch.zeros(1, 6), opset_version=11))


def test_reordered_inputs_batch_norm_and_half_a_head(torch, to_onnx, module):
    norm, dense = torch.nn.BatchNorm1d(5), torch.nn.Linear(5, 4)
    norm(torch.randn(9, 5))

    def forward(obs):
        kept = torch.cat([obs[:, 3:], obs[:, :2]], dim=1).clamp(-2, 2)
        return dense(norm(kept)).chunk(2, dim=1)[0].tanh()

    net = module(forward, norm, dense)

    assert_reads(torch, net, to_onnx(net, torch.zeros(1, 6)))


@pytest.mark.parametrize(
    "forward",
    [
        lambda torch, dense, x: x + dense(x),
        lambda torch, dense, x: torch.nn.functional.layer_norm(dense(x), [6]),
        lambda torch, dense, x: torch.nn.functional.elu(dense(x), alpha=0.9),
        lambda torch, dense, x: dense(torch.cat([x[:, :3].clamp(-50, 50), x[:, 3:]], dim=1)),
        lambda torch, dense, x: dense(x.sin()),
        lambda torch, dense, x: dense(x - x.mean()),
    ],
)
def test_anything_else_is_a_black_box(torch, to_onnx, module, forward):
    dense = torch.nn.Linear(6, 6)
    net = module(lambda obs: forward(torch, dense, obs), dense)

    assert read_mlp(load_policy(to_onnx(net, torch.zeros(1, 6)))) is None


def test_the_published_go1_policy(shared_data):
    mlp = read_mlp(load_policy(shared_data / "go1_policy" / "policy.onnx"))

    shapes = [layer.weight.shape for layer in mlp.layers if isinstance(layer, Dense)]
    assert shapes == [(48, 512), (512, 256), (256, 128), (128, 12)]
