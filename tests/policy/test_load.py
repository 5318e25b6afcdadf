import subprocess
import sys

import numpy as np
import onnx
import pytest

from crossgap.policy.load import load_policy
from crossgap.policy.normaliser import read_normaliser


def assert_same(policy, oracle, episodes):
    onnx.checker.check_model(policy.model, full_check=True)
    assert policy.model.ir_version <= 10
    assert [opset.version for opset in policy.model.opset_import if not opset.domain] == [20]
    together = policy.run(episodes)
    for episode, actions in zip(episodes, together, strict=True):
        np.testing.assert_allclose(actions, oracle(episode), atol=2e-6)
    np.testing.assert_allclose(policy.run(episodes[:1])[0], oracle(episodes[0]), atol=2e-6)


def runs_rows_together(policy):
    return "Scan" not in {node.op_type for node in policy.model.graph.node}


@pytest.fixture
def rows_of(torch):
    return lambda net: lambda obs: net(torch.tensor(obs)).detach().numpy()


@pytest.mark.parametrize(
    ("dynamo", "opset"), [(False, 9), (False, 11), (False, 17), (True, 18), (True, 23)]
)
def test_an_mlp_of_any_opset(torch, to_onnx, actor, rows_of, episodes, dynamo, opset):
    policy = load_policy(to_onnx(actor, torch.zeros(1, 6), dynamo=dynamo, opset_version=opset))

    assert_same(policy, rows_of(actor), episodes)
    assert runs_rows_together(policy)
    mean, deviation = read_normaliser(policy)
    np.testing.assert_allclose(mean, np.linspace(-2, 3.5, 6), rtol=1e-4)
    np.testing.assert_allclose(deviation, np.linspace(0.51, 2.01, 6), rtol=1e-4)


@pytest.mark.parametrize("shape", [(6,), (4, 6), (1, 1, 6)])
def test_an_mlp_traced_on_another_shape(torch, to_onnx, actor, rows_of, episodes, shape):
    assert_same(load_policy(to_onnx(actor, torch.zeros(shape))), rows_of(actor), episodes)


def test_a_graph_in_double_precision(torch, to_onnx, rows_of, episodes):
    net = torch.nn.Sequential(torch.nn.Linear(6, 4), torch.nn.Tanh())

    policy = load_policy(to_onnx(net.double(), torch.zeros(1, 6, dtype=torch.float64)))

    assert_same(policy, rows_of(net.float()), episodes)


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize(("kind", "layers"), [("LSTM", 1), ("LSTM", 2), ("GRU", 1), ("GRU", 2)])
def test_recurrent_state(to_onnx, recurrent, episodes, kind, layers, dynamo):
    net, example, names, whole_episode = recurrent(kind, layers)

    policy = load_policy(to_onnx(net, *example, dynamo=dynamo, **names))

    assert policy.state_width == (len(example) - 1) * layers * 8
    assert_same(policy, whole_episode, episodes)
    assert runs_rows_together(policy)


@pytest.mark.parametrize(
    "names",
    [
        {},
        {"input_names": ["x", "h0", "c0"], "output_names": ["y", "hn", "cn"]},
        {"input_names": ["state", "hidden", "cell"], "output_names": ["u", "new_hidden", "c"]},
    ],
)
def test_recurrent_state_under_other_names(to_onnx, recurrent, episodes, names):
    net, example, _, whole_episode = recurrent("LSTM")

    assert_same(load_policy(to_onnx(net, *example, **names)), whole_episode, episodes)


def test_states_pair_by_name_in_any_order(to_onnx, module, recurrent, episodes):
    net, example, names, whole_episode = recurrent("LSTM")
    names["output_names"].reverse()

    graph = to_onnx(module(lambda *inputs: net(*inputs)[::-1], net), *example, **names)

    assert_same(load_policy(graph), whole_episode, episodes)


def test_several_inputs_give_names_and_extra_outputs_are_dropped(
    torch, to_onnx, module, actor, rows_of, episodes
):
    def forward(joints, command, time_step):
        action = actor(torch.cat([joints.flatten(1), command], dim=1))
        return action.sum(1, keepdim=True) + time_step, action, 2 * command

    graph = to_onnx(
        module(forward, actor),
        *(torch.zeros(shape) for shape in [(1, 2, 2), (1, 2), (1, 1)]),
        input_names=["joints", "command", "time_step"],
        output_names=["value", "mean", "estimated_speed"],
    )
    policy = load_policy(graph)

    assert policy.spec.obs == (*(f"joints.{i}" for i in range(4)), "command.0", "command.1")
    assert policy.spec.roles == {"command.0": "command", "command.1": "command"}
    assert policy.state_width == 0
    assert_same(policy, rows_of(actor), episodes)
    np.testing.assert_allclose(read_normaliser(policy)[0], np.linspace(-2, 3.5, 6), rtol=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        lambda obs: obs / obs.norm(),
        lambda obs: obs - obs.mean(),
        lambda obs: obs[0].flip(0)[None],
    ],
)
def test_rows_stay_apart_in_a_graph_that_assumes_one_row(
    torch, to_onnx, module, actor, rows_of, episodes, change
):
    net = module(lambda obs: actor(change(obs)), actor)

    policy = load_policy(to_onnx(net, torch.ones(1, 6)))

    assert_same(policy, lambda obs: np.vstack([rows_of(net)(row[None]) for row in obs]), episodes)


def test_external_weights_end_up_in_one_file(torch, actor, rows_of, episodes, tmp_path):
    torch.onnx.export(actor, (torch.zeros(1, 6),), tmp_path / "actor.onnx", verbose=False)

    load_policy(tmp_path / "actor.onnx").save(tmp_path / "policy.onnx")
    (tmp_path / "actor.onnx.data").unlink()

    assert_same(load_policy(tmp_path / "policy.onnx"), rows_of(actor), episodes)


def test_the_published_go1_policy(shared_data, bare):
    path = shared_data / "go1_policy" / "policy.onnx"
    obs = np.random.default_rng(0).normal(size=(8, 48)).astype(np.float32)
    expected = np.vstack([bare(path.read_bytes(), obs=row[None])[0] for row in obs])

    np.testing.assert_allclose(load_policy(path).run([obs])[0], expected, atol=1e-5)


VELOCITY = "base_lin_vel,base_ang_vel,projected_gravity,joint_pos,joint_vel,actions,command"


@pytest.mark.parametrize(
    ("width", "stated", "widths"),
    [
        (18, {"observation_names": VELOCITY}, [3, 3, 3, 2, 2, 2, 3]),
        (
            25,
            {"observation_names": f"{VELOCITY},scan", "command_names": "twist"},
            [3, 3, 3, 2, 2, 2, 3, 7],
        ),
        (
            22,
            {
                "observation_names": VELOCITY,
                "observation_terms_history_length": "0.000,0,0,3.000,0,0,0",
            },
            [3, 3, 3, 6, 2, 2, 3],
        ),
        (90, {"observation_names": VELOCITY}, []),  # five frames, which the file does not state
        (25, {"observation_names": f"{VELOCITY},scan"}, []),
    ],
)
def test_mjlab_metadata(torch, to_onnx, width, stated, widths):
    model = onnx.load_from_string(to_onnx(torch.nn.Linear(width, 2), torch.zeros(1, width)))
    onnx.helper.set_model_props(model, stated | {"joint_names": "hip,knee"})

    spec = load_policy(model).spec

    terms = zip(stated["observation_names"].split(","), widths, strict=False)
    assert spec.obs == tuple(f"{term}.{index}" for term, count in terms for index in range(count))
    assert spec.act == ("action.hip", "action.knee")
    assert spec.roles.get("actions.1") == ("previous_action" if widths else None)


def test_loading_imports_no_jax():
    code = "import sys, crossgap.policy.drop_in; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("dynamo", [False, True])
def test_a_recurrent_cell_with_unnamed_tensors(torch, to_onnx, module, episodes, dynamo):
    cell, head = torch.nn.GRUCell(6, 8), torch.nn.Linear(8, 3)
    net = module(lambda obs, state: (head(state := cell(obs, state)), state), cell, head)

    def whole_episode(obs):
        state = torch.zeros(8)
        return [head(state := cell(row, state)).tolist() for row in torch.tensor(obs)]

    policy = load_policy(to_onnx(net, torch.zeros(1, 6), torch.zeros(1, 8), dynamo=dynamo))

    assert_same(policy, whole_episode, episodes)


def test_an_operator_newer_than_our_opset(torch, to_onnx, rows_of, episodes):
    net = torch.nn.Sequential(torch.nn.RMSNorm(6), torch.nn.Linear(6, 3))
    graph = to_onnx(net, torch.zeros(1, 6), dynamo=True, opset_version=23)

    assert b"RMSNormalization" in graph
    assert_same(load_policy(graph), rows_of(net), episodes)
