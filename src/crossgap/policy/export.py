"""Write the JAX function that was trained as an ONNX policy."""

from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from onnx import ModelProto

from crossgap.policy.check import check_export
from crossgap.policy.graph import OPSET, Builder, pinned
from crossgap.policy.policy import Policy, finish_policy
from crossgap.runtime.session import ACTION, NEXT_STATE, OBS, STATE

__all__ = ["check_export", "export", "graph_of"]


def graph_of(fn: Callable[..., Any], shapes: Sequence[tuple[int, ...]]) -> ModelProto:
    """`fn` takes float32 arrays of these shapes, each with a batch axis in front."""
    from jax2onnx import to_onnx

    def traced(*inputs: jax.Array) -> Any:
        return fn(*inputs)  # JAX hashes what it traces, and a module of arrays has no hash

    return pinned(to_onnx(traced, [("B", *shape) for shape in shapes], opset=OPSET))


def export(fn: Callable[..., Any], obs_width: int, state_width: int = 0) -> Policy:
    """`fn` is batch-first: `obs -> action`, or `(obs, state) -> (action, next_state)`."""
    widths = [obs_width, state_width] if state_width else [obs_width]
    shapes = eqx.filter_eval_shape(fn, *(jax.ShapeDtypeStruct((1, w), jnp.float32) for w in widths))
    act_width = jax.tree.leaves(shapes)[0].shape[1]
    model = graph_of(fn, [(w,) for w in widths])

    builder = Builder()
    feeds = dict(zip((tensor.name for tensor in model.graph.input), (OBS, STATE), strict=False))
    results = builder.embed(model, feeds)
    returned = [results[tensor.name] for tensor in model.graph.output]
    outputs = dict(zip((ACTION, NEXT_STATE), returned, strict=False))
    return finish_policy(builder, outputs, obs_width, act_width, state_width)
