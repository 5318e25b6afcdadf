import io
import warnings

import numpy as np
import onnxruntime
import pytest


@pytest.fixture(scope="session")
def torch():
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    return torch


@pytest.fixture(autouse=True)
def quiet_exporters():
    with warnings.catch_warnings(action="ignore"):
        yield


@pytest.fixture(scope="session")
def to_onnx(torch):
    """The bytes that PyTorch's exporters write for a module and its example inputs."""

    def export(module, *example, dynamo=False, **options):
        if dynamo:
            program = torch.onnx.export(module.eval(), example, verbose=False, **options)
            return program.model_proto.SerializeToString()
        file = io.BytesIO()
        torch.onnx.export(module.eval(), example, file, dynamo=False, **options)
        return file.getvalue()

    return export


@pytest.fixture(scope="session")
def module(torch):
    """A module from a function, and the layers that the function uses."""

    class Module(torch.nn.Module):
        def __init__(self, function, *layers):
            super().__init__()
            self.function, self.layers = function, torch.nn.ModuleList(layers)

        def forward(self, *inputs):
            return self.function(*inputs)

    return Module


@pytest.fixture
def actor(torch, module):
    """An ELU network behind a normaliser, as rsl_rl exports it: 6 readings, 3 actions."""
    torch.manual_seed(0)
    nn = torch.nn
    net = nn.Sequential(nn.Linear(6, 32), nn.ELU(), nn.Linear(32, 32), nn.ELU(), nn.Linear(32, 3))
    mean, std = torch.linspace(-2, 3.5, 6), torch.linspace(0.5, 2, 6)
    return module(lambda obs: net((obs - mean) / (std + 0.01)), net)


@pytest.fixture
def recurrent(torch, module):
    """Builds a recurrent actor as Isaac Lab exports it, with its example inputs and names."""

    def build(kind, layers=1):
        torch.manual_seed(1)
        rnn, head = getattr(torch.nn, kind)(6, 8, layers), torch.nn.Linear(8, 3)
        parts = "hc" if kind == "LSTM" else "h"

        def forward(obs, *state):
            features, state = rnn(obs.unsqueeze(0), state if kind == "LSTM" else state[0])
            return head(features.squeeze(0)), *(state if kind == "LSTM" else [state])

        example = [torch.zeros(1, 6), *(torch.zeros(layers, 1, 8) for _ in parts)]
        names = {
            "input_names": ["obs", *(f"{part}_in" for part in parts)],
            "output_names": ["actions", *(f"{part}_out" for part in parts)],
        }

        def whole_episode(obs):
            return head(rnn(torch.tensor(obs))[0]).detach().numpy()

        return module(forward, rnn, head), example, names, whole_episode

    return build


@pytest.fixture
def episodes():
    """More than 64 episodes of 6 readings, of uneven lengths."""
    rng = np.random.default_rng(7)
    return [rng.normal(size=(n, 6)).astype(np.float32) for n in rng.integers(1, 12, 70)]


@pytest.fixture(scope="session")
def bare():
    """Runs a graph as a user's own runner would."""

    def run(model, **feeds):
        content = model if isinstance(model, bytes) else model.SerializeToString()
        return onnxruntime.InferenceSession(content).run(None, feeds)

    return run
