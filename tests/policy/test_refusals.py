import numpy as np
import onnx
import pytest

from crossgap.errors import CrossgapError
from crossgap.policy.load import load_policy
from crossgap.policy.onnx_file import MAX_BYTES


@pytest.fixture
def graph(torch, to_onnx, actor):
    return to_onnx(actor, torch.zeros(1, 6))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("policy.onnx", b"\x80\x04\x95\x05\x00\x00\x00\x00\x00\x00\x00\x8c\x01a\x94.", "pickle"),
        ("policy.onnx", b"PK\x03\x04" + bytes(40), "checkpoint"),
        ("policy.pkl", b"(dp0\n.", "pickle"),
        ("policy.onnx", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("policy.onnx", b"", "cut off"),
        ("policy.json", b"{}", "not an ONNX file"),
    ],
)
def test_other_kinds_of_file(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(CrossgapError, match=message):
        load_policy(tmp_path / name)


def test_no_file_a_folder_or_an_object(tmp_path):
    for source in (tmp_path / "absent.onnx", tmp_path, object()):
        with pytest.raises(CrossgapError, match="ONNX file"):
            load_policy(source)


def test_a_file_past_the_limit(tmp_path):
    with (tmp_path / "huge.onnx").open("wb") as file:
        file.truncate(MAX_BYTES + 1)

    with pytest.raises(CrossgapError, match="limit"):
        load_policy(tmp_path / "huge.onnx")


def test_a_file_cut_anywhere(graph):
    for length in [*range(0, len(graph), 97), *range(len(graph) - 12, len(graph))]:
        with pytest.raises(CrossgapError):
            load_policy(graph[:length])


def test_a_corrupted_file_is_refused_or_loads_as_it_is(graph, bare):
    rng = np.random.default_rng(0)
    obs = np.ones((1, 6), np.float32)
    refused = 0
    # The structure is at both ends; weights fill the middle.
    for place in rng.integers(-150, 900, 80):
        damaged = bytearray(graph)
        damaged[place] ^= 1 << rng.integers(8)
        try:
            policy = load_policy(bytes(damaged))
        except CrossgapError:
            refused += 1
            continue
        name = onnx.load_from_string(bytes(damaged)).graph.input[0].name
        (expected,) = bare(bytes(damaged), **{name: obs})
        np.testing.assert_allclose(policy.run([obs])[0], expected, rtol=1e-4, atol=1e-5)
    assert refused > 20


def test_external_weights_that_are_absent_or_cut(graph, tmp_path):
    path, weights = tmp_path / "policy.onnx", tmp_path / "policy.onnx.data"
    model = onnx.load_from_string(graph)
    onnx.save(model, path, save_as_external_data=True, location=weights.name)

    with pytest.raises(CrossgapError, match="Pass its path"):
        load_policy(path.read_bytes())
    weights.write_bytes(weights.read_bytes()[:-8])
    with pytest.raises(CrossgapError, match=r"policy\.onnx\.data"):
        load_policy(path)
    weights.unlink()
    with pytest.raises(CrossgapError, match=r"policy\.onnx\.data"):
        load_policy(path)


@pytest.mark.parametrize(
    ("head", "message"),
    [
        (lambda torch, mean: mean + torch.randn_like(mean), "samples its action"),
        (lambda torch, mean: (mean.argmax(1), mean.sum(1)), "discrete"),
        (lambda torch, mean: mean.half(), "float32"),
        (lambda torch, mean: mean * torch.nan, "NaN"),
    ],
)
def test_graphs_that_are_no_policy(torch, to_onnx, module, actor, head, message):
    graph = to_onnx(module(lambda obs: head(torch, actor(obs)), actor), torch.zeros(1, 6))

    with pytest.raises(CrossgapError, match=message):
        load_policy(graph)


def test_a_state_that_is_not_returned(to_onnx, module, recurrent):
    net, example, names, _ = recurrent("GRU")
    forgetful = module(lambda *inputs: net(*inputs)[0], net)

    with pytest.raises(CrossgapError, match="h_in"):
        load_policy(to_onnx(forgetful, *example, input_names=names["input_names"]))


def test_unnamed_tensors_that_may_or_may_not_be_memory(torch, to_onnx, module, actor):
    net = module(lambda a, b: (actor(torch.cat([a, b], dim=1)), a + b), actor)

    with pytest.raises(CrossgapError, match="input_names"):
        load_policy(to_onnx(net, torch.zeros(1, 3), torch.zeros(1, 3)))
