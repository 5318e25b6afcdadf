"""Read a plain multilayer perceptron's weights from its graph."""

from collections.abc import Iterator, Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from onnx import NodeProto, helper, numpy_helper

from crossgap.errors import CrossgapError
from crossgap.policy.check import check_export, probes
from crossgap.policy.graph import pruned, reads
from crossgap.policy.layer_stack import LayerStack, NotAnMlp
from crossgap.policy.mlp import ACTIVATIONS, Mlp
from crossgap.policy.normaliser import LAYOUT_OPS, data_tensors
from crossgap.policy.policy import Policy
from crossgap.runtime.session import ACTION, OBS, open_session

Values = Mapping[str, np.ndarray]

_NO_ACTIVATION = {"Gemm", "MatMul", "Conv", "LSTM", "GRU", "RNN", "Scan", "Loop", "If"}


def read_mlp(policy: Policy) -> Mlp | None:
    """The same function as trainable layers, or None if the graph is anything but a chain."""
    if policy.state_width:
        return None
    data = data_tensors(policy)
    nodes = [node for node in policy.model.graph.node if data.intersection(node.output)]
    values = _values_for_one_row(policy, nodes)
    stack = LayerStack(policy.obs_width)
    unread: list[NodeProto] = []
    try:
        for block in _blocks(nodes, data):
            unread += block
            if _read_block(stack, unread, policy, data, values):
                unread = []
        mlp = jax.tree.map(lambda array: jnp.asarray(array, jnp.float32), stack.finish())
        if unread:
            return None
        forward = jax.jit(Mlp.__call__)
        check_export(
            policy, lambda obs, state: (np.asarray(forward(mlp, obs)), state), probes(policy)
        )
    except (NotAnMlp, CrossgapError):
        return None
    return mlp


def _values_for_one_row(policy: Policy, nodes: Sequence[NodeProto]) -> Values:
    """Every tensor that the nodes read, so that constants computed in the graph are known too."""
    weights = {t.name: numpy_helper.to_array(t) for t in policy.model.graph.initializer}
    names = sorted({ACTION}.union(*(node.input for node in nodes)) - {"", OBS, *weights})
    obs = np.zeros((1, policy.obs_width), np.float32)
    model = pruned(policy.model, names)
    feeds = {tensor.name: obs for tensor in model.graph.input}
    arrays = open_session(model.SerializeToString()).run(names, feeds)
    return weights | {OBS: obs} | dict(zip(names, arrays, strict=True))


def _blocks(nodes: Sequence[NodeProto], data: set[str]) -> Iterator[list[NodeProto]]:
    """Cut the graph wherever all that follows depends on one tensor."""
    last_read = {name: index for index, node in enumerate(nodes) for name in reads(node) & data}
    last_read[ACTION] = len(nodes)
    alive, block = {OBS}, []
    for index, node in enumerate(nodes):
        block.append(node)
        alive = {name for name in (*alive, *node.output) if last_read.get(name, -1) > index}
        if len(alive) == 1:
            yield block
            block = []


def _read_block(
    stack: LayerStack, block: Sequence[NodeProto], policy: Policy, data: set[str], values: Values
) -> bool:
    """Add the block's layer to the stack. False if it may be only part of an activation."""
    kinds = {node.op_type for node in block}
    if len(block) == 1 and _read_node(stack, block[0], data, values):
        return True
    if kinds & _NO_ACTIVATION:
        raise NotAnMlp
    if kinds <= LAYOUT_OPS:
        (columns,) = _run_block(block, policy, data, values, np.arange(stack.width)[None])
        stack.select(columns)
        return True
    # Exporters spell one activation in many ways, so it is recognised by what it computes.
    sizes = np.geomspace(0.01, 100, 64)[:, None]
    inputs = (sizes * np.random.default_rng(0).normal(size=(64, stack.width))).astype(np.float32)
    outputs = _run_block(block, policy, data, values, inputs)
    for name in sorted(ACTIVATIONS, key=lambda name: name.title() not in kinds):
        if outputs.shape == inputs.shape and np.allclose(
            outputs, ACTIVATIONS[name](jnp.asarray(inputs)), rtol=1e-5, atol=1e-5
        ):
            stack.activate(name)
            return True
    return False


def _read_node(stack: LayerStack, node: NodeProto, data: set[str], values: Values) -> bool:
    """Add a node that combines the signal with constants. False for any other."""
    kind, first = node.op_type, node.input[0] in data
    constants = [values.get(name) for name in node.input if name not in data]
    if len(node.input) - len(constants) != 1:
        return False
    if kind in ("Identity", "Cast"):
        return True
    settings = {item.name: helper.get_attribute_value(item) for item in node.attribute}
    match kind, constants:
        case "Gemm" | "MatMul", [np.ndarray() as weight, *bias] if first:
            stack.dense(settings.get("alpha", 1) * (weight.T if settings.get("transB") else weight))
            if bias and np.any(bias[0]):  # a bias of zero leaves room for an Add that follows
                stack.shift(settings.get("beta", 1) * bias[0])
        case "Add", [np.ndarray() as offset]:
            stack.shift(offset)
        case "Sub", [np.ndarray() as offset] if first:
            stack.shift(-offset)
        case "Mul", [np.ndarray() as factor]:
            stack.scale(factor)
        case "Div", [np.ndarray() as divisor] if first:
            stack.scale(1 / divisor.astype(float))
        case "Max", [np.ndarray() as low] if low.size == 1 and not low.any():
            stack.activate("relu")
        case "Max", [low]:
            stack.clip(low, None)
        case "Min", [high]:
            stack.clip(None, high)
        case "Clip", limits:
            stack.clip(*[*limits, None, None][:2])
        case "Scaler", _:
            stack.shift(-np.array(settings["offset"]))
            stack.scale(np.array(settings["scale"]))
        case "BatchNormalization", _:
            gain, centre, mean, variance = (values[name] for name in node.input[1:])
            stack.shift(-mean)
            stack.scale(gain / np.sqrt(variance + settings.get("epsilon", 1e-5)))
            stack.shift(centre)
        case _:
            return False
    return True


def _run_block(
    block: Sequence[NodeProto], policy: Policy, data: set[str], values: Values, rows: np.ndarray
) -> np.ndarray:
    """The block alone on each row."""
    made = {name for node in block for name in node.output}
    read = {name for node in block for name in reads(node)}
    (entry,) = (read & data) - made
    (end,) = (made & data) - read
    like = values[entry]
    element = helper.np_dtype_to_tensor_dtype(like.dtype)
    graph = helper.make_graph(
        block,
        "block",
        [helper.make_tensor_value_info(entry, element, like.shape)],
        [helper.make_empty_tensor_value_info(end)],
        [numpy_helper.from_array(values[name], name) for name in read - data],
    )
    model = helper.make_model(
        graph, opset_imports=policy.model.opset_import, ir_version=policy.model.ir_version
    )
    session = open_session(model.SerializeToString())
    feeds = ({entry: row.reshape(like.shape).astype(like.dtype)} for row in rows)
    return np.array([session.run(None, feed)[0].ravel() for feed in feeds])
