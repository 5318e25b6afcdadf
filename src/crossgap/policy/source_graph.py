"""Somebody else's graph as it is: which tensor is what, and how to run it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper

from crossgap.errors import CrossgapError
from crossgap.policy.episodes import Rows
from crossgap.policy.graph import all_nodes, pruned
from crossgap.policy.port import Port
from crossgap.policy.tensor_names import choose_action, pair_memory
from crossgap.runtime.session import open_session

MAX_VALUES = 100_000  # in one input

_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)
_RANDOM_OPS = ("Random", "Multinomial", "Bernoulli")


class SourceGraph:
    """`readings`, side by side, make `obs`; `states` make `state`."""

    def __init__(self, model: ModelProto) -> None:
        self.model = model
        tensors = [t.name for t in model.graph.output if t.type.HasField("tensor_type")]
        whole = pruned(model, tensors)
        declared = {tensor.name: tensor for tensor in (*whole.graph.output, *whole.graph.input)}
        shapes = {tensor.name: _input_shape(tensor) for tensor in whole.graph.input}
        if not shapes:
            raise CrossgapError("The policy's outputs depend on no input. Export it again.")
        results = _run_on_zeros(whole, shapes)
        action = choose_action(list(shapes), tensors)
        others = {name: results[name].shape for name in tensors if name != action}
        kinds = {node.op_type for node in all_nodes(whole.graph.node)}
        gated = bool(kinds & {"LSTM", "GRU", "RNN"}) or kinds >= {"Sigmoid", "Tanh"}
        pairs = pair_memory(shapes, others, gated)

        self.core = pruned(model, [action, *pairs.values()])
        used = {tensor.name for tensor in self.core.graph.input}
        readings = [name for name in shapes if name in used and name not in pairs]
        _check_is_policy(self.core, declared[action], readings)
        shapes |= {name: result.shape for name, result in results.items()}
        # A graph traced on several rows keeps their number on the first axis of both ends.
        leading = {shapes[name][0] if len(shapes[name]) > 1 else 1 for name in (*readings, action)}
        self.batch = leading.pop() if len(leading) == 1 else 1

        def port(name: str) -> Port:
            axis = _batch_axis(declared[name], shapes[name], self.batch)
            return Port(name, declared[name].type.tensor_type.elem_type, shapes[name], axis)

        self.readings = [port(name) for name in readings]
        self.states = [port(name) for name in pairs]
        self.action = port(action)
        self.next_states = [port(name) for name in pairs.values()]
        self.obs_width = sum(port.width for port in self.readings)
        self.state_width = sum(port.width for port in self.states)
        self._session = open_session(self.core.SerializeToString())

    def step(self, obs: Rows, state: Rows) -> tuple[Rows, Rows]:
        """As `Policy.step`, but a row at a time, in the graph's own shapes and opset."""
        inputs, outputs = [*self.readings, *self.states], [self.action, *self.next_states]
        edges = np.cumsum([port.width for port in inputs])[:-1]
        used = {tensor.name for tensor in self.core.graph.input}
        answers = []
        for row in np.hstack([obs, state]):
            parts = np.split(np.tile(row, (self.batch, 1)), edges, axis=1)
            feeds = {p.name: p.array_from(part) for p, part in zip(inputs, parts, strict=True)}
            with as_users_error("run"):
                arrays = self._session.run(None, {name: feeds[name] for name in used})
            answers.append(
                np.hstack([p.rows_from(array)[0] for p, array in zip(outputs, arrays, strict=True)])
            )
        action, next_state = np.split(np.array(answers), [self.action.width], axis=1)
        return action, next_state


@contextmanager
def as_users_error(verb: str) -> Iterator[None]:
    """ONNX and its runtime raise many classes, with no common base, for a faulty graph."""
    try:
        yield
    except CrossgapError:
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:400]
        raise CrossgapError(
            f"Cannot {verb} the policy's graph: {detail} Export it again with standard "
            "operators, at an opset from 11 to 20."
        ) from error


def _input_shape(tensor: ValueInfoProto) -> tuple[int, ...]:
    """The shape for one row and one step: free axes get size 1."""
    kind = tensor.type.tensor_type
    sizes = [dim.dim_value for dim in kind.shape.dim]
    if not kind.HasField("shape") or (len(sizes) > 1 and sizes[-1] <= 0):
        raise CrossgapError(
            f"The policy does not state how many values its input {tensor.name!r} takes. "
            "Export it again with only the batch axis left free."
        )
    shape = tuple(max(size, 1) for size in sizes)
    if math.prod(shape) > MAX_VALUES:
        raise CrossgapError(
            f"The policy's input {tensor.name!r} has shape {shape}, and the limit is "
            f"{MAX_VALUES:,} values. Export a policy that reads a vector, at batch size 1."
        )
    return shape


def _run_on_zeros(model: ModelProto, shapes: dict[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
    """Outputs' shapes come from a run, since exporters often leave them undeclared."""
    feeds = {
        tensor.name: np.zeros(
            shapes[tensor.name], helper.tensor_dtype_to_np_dtype(tensor.type.tensor_type.elem_type)
        )
        for tensor in model.graph.input
    }
    arrays = open_session(model.SerializeToString()).run(None, feeds)
    return {tensor.name: array for tensor, array in zip(model.graph.output, arrays, strict=True)}


def _batch_axis(tensor: ValueInfoProto, shape: tuple[int, ...], batch: int) -> int | None:
    dims = tensor.type.tensor_type.shape.dim
    axes = [axis for axis, size in enumerate(shape[:-1] or shape) if size == batch]
    free = [axis for axis in axes if axis < len(dims) and dims[axis].dim_value <= 0]
    named = [axis for axis in free if "batch" in dims[axis].dim_param.lower()]
    if named or free:
        return (named or free)[0]
    # Recurrent layers order their tensors (layers or steps, batch, width).
    return 1 if len(shape) == 3 and 1 in axes else next(iter(axes), None)


def _check_is_policy(core: ModelProto, action: ValueInfoProto, readings: Sequence[str]) -> None:
    if not readings:
        raise CrossgapError(
            f"The policy's output {action.name!r} depends on no reading. "
            "Export it again with the action first, or named 'action'."
        )
    if action.type.tensor_type.elem_type == TensorProto.FLOAT16:
        raise CrossgapError("The policy is too coarse in half precision. Export it in float32.")
    if action.type.tensor_type.elem_type not in _FLOATS:
        raise CrossgapError(
            f"The policy's output {action.name!r} is a discrete choice, and crossgap needs "
            "continuous values. Export the scores or probabilities that it is chosen from "
            "(in skl2onnx, with options={'zipmap': False})."
        )
    for node in all_nodes(core.graph.node):
        if node.op_type.startswith(_RANDOM_OPS):
            raise CrossgapError(
                f"The policy samples its action (it has a {node.op_type} node). Export the mean "
                "action instead: in Stable-Baselines3, pass deterministic=True."
            )
