"""A small task with a known answer: slow waves, of which the robot measures the first noisily."""

import numpy as np
import polars as pl
import pytest
from onnx import TensorProto, helper, numpy_helper, save

NAMES = ("<script>", "=1+1", "target")
NOISE = 0.4


def waves(rng, steps=300):
    signal = np.sin(np.outer(np.arange(steps), rng.uniform(0.02, 0.05, 2)) + rng.uniform(0, 6, 2))
    return np.c_[signal, np.repeat(rng.uniform(-1, 1, steps // 100), 100)].astype(np.float32)


def graph(kind):
    """tanh(w · obs) under an SB3-like name and a fixed batch; as a black box, or with memory."""
    nodes = [helper.make_node("MatMul", ["input", "w"], ["sum"])]
    inputs, outputs = [("input", [1, 3])], [("actions", [1, 1])]
    if kind == "mlp":
        nodes += [helper.make_node("Tanh", ["sum"], ["actions"])]
    elif kind == "black box":
        nodes += [helper.make_node("Sin", ["sum"], ["actions"])]
    else:
        nodes += [
            helper.make_node("Mean", ["sum", "sum", "sum", "h_in"], ["h_out"]),
            helper.make_node("Tanh", ["h_out"], ["actions"]),
        ]
        inputs, outputs = [*inputs, ("h_in", [1, 1])], [*outputs, ("h_out", [1, 1])]
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in side]
        for side in (inputs, outputs)
    ]
    weights = [numpy_helper.from_array(np.float32([[1.0], [0.3], [-0.3]]), "w")]
    return helper.make_model(
        helper.make_graph(nodes, "actor", *ends, weights),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )


@pytest.fixture(scope="session")
def waves_task(tmp_path_factory):
    """A folder of policies and logs; and fresh readings, clean and as the robot would see them."""
    folder, rng = tmp_path_factory.mktemp("waves"), np.random.default_rng(0)

    def measured(clean):
        return (clean + [NOISE, 0, 0] * rng.normal(size=clean.shape)).astype(np.float32)

    for kind in ("mlp", "black box", "recurrent"):
        save(graph(kind), folder / f"{kind}.onnx")
    for name, count, sensor in (
        ("sim", 40, np.array),
        ("real", 12, measured),
        ("same", 12, np.array),
    ):
        (folder / name).mkdir()
        for index in range(count):
            table = pl.DataFrame(sensor(waves(rng)), schema=NAMES).with_columns(
                time=np.arange(300) * 0.02, u=0.0
            )
            table.select(reversed(table.columns)).write_csv(folder / name / f"{index}.csv")
    clean = [waves(rng) for _ in range(8)]
    return folder, NAMES, clean, [measured(run) for run in clean]
