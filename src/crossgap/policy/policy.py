"""A policy as crossgap holds it: one ONNX graph with a fixed interface."""

import dataclasses
import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from jaxtyping import Float
from onnx import ModelProto, helper, numpy_helper

from crossgap.channels import METADATA_KEY, Spec
from crossgap.errors import CrossgapError
from crossgap.policy.episodes import Rows, run_episodes
from crossgap.policy.graph import Builder, metadata, rows_of
from crossgap.runtime.session import ACTION, NEXT_STATE, OBS, STATE, open_session

_UNCLIPPED, _RAISED, _LOW, _HIGH = (f"limits/{n}" for n in ("input", "raised", "low", "high"))


class Policy:
    """Maps `obs` to `action`, and with memory `state` to `next_state`, for any batch size.

    `load_policy` and `export` make one.
    """

    def __init__(self, model: ModelProto) -> None:
        self.model = model
        widths = {
            tensor.name: tensor.type.tensor_type.shape.dim[1].dim_value
            for tensor in (*model.graph.input, *model.graph.output)
        }
        self.obs_width: int = widths[OBS]
        self.act_width: int = widths[ACTION]
        self.state_width: int = widths.get(STATE, 0)
        stated = metadata(model).get(METADATA_KEY)
        self.spec = Spec.from_json(stated) if stated else Spec()

    def __reduce__(self) -> tuple:
        """For sending to a worker, which opens a session of its own."""
        return Policy, (self.model,)

    @functools.cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return open_session(self.model.SerializeToString())

    def initial_state(self, batch: int) -> Float[np.ndarray, "batch state"]:
        return np.zeros((batch, self.state_width), np.float32)

    def step(
        self, obs: Float[np.ndarray, "batch obs"], state: Float[np.ndarray, "batch state"]
    ) -> tuple[Float[np.ndarray, "batch act"], Float[np.ndarray, "batch state"]]:
        feeds = {OBS: np.asarray(obs, np.float32)}
        if feeds[OBS].shape[1:] != (self.obs_width,):
            raise CrossgapError(
                f"The policy reads rows of {self.obs_width} values, but was given an array of "
                f"shape {feeds[OBS].shape}. Check that it was trained on these channels."
            )
        if not self.state_width:
            return self._session.run([ACTION], feeds)[0], state
        feeds[STATE] = np.asarray(state, np.float32)
        action, next_state = self._session.run([ACTION, NEXT_STATE], feeds)
        return action, next_state

    def run(self, episodes: Sequence[Rows]) -> list[Rows]:
        """The actions for whole episodes of readings, each from a zero state."""
        return run_episodes(self.step, self.state_width, episodes, batch=1024)

    def with_spec(self, spec: Spec) -> "Policy":
        """A copy that states `spec` and clips to its limits. If it has none, earlier ones stay."""
        if not spec.low and not spec.high:
            spec = dataclasses.replace(spec, low=self.spec.low, high=self.spec.high)
        self._check_fits(spec)
        model = ModelProto()
        model.CopyFrom(self.model)
        if np.isfinite([*spec.low, *spec.high]).any() or self.spec.low:
            _set_limits(model, spec)
        helper.set_model_props(model, metadata(model) | {METADATA_KEY: spec.to_json()})
        return Policy(model)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self.model.SerializeToString())

    def _check_fits(self, spec: Spec) -> None:
        for names, width, verb, flag in (
            (spec.obs, self.obs_width, "reads", "--obs"),
            (spec.act, self.act_width, "gives", "--act"),
        ):
            if names and len(names) != width:
                listed = ", ".join(names[:8]) + (", …" if len(names) > 8 else "")
                raise CrossgapError(
                    f"The policy {verb} {width} values, but {len(names)} channels are named for "
                    f"them ({listed}). Check that it is the right policy, or name exactly "
                    f"{width} channels with {flag}."
                )
        if (spec.low or spec.high) and not (
            len(spec.low) == len(spec.high) == self.act_width
            and np.less_equal(spec.low, spec.high).all()
        ):
            raise CrossgapError(
                f"The policy gives {self.act_width} actions, but their limits are {spec.low} to "
                f"{spec.high}. Give each action one lower limit and one upper limit above it."
            )


def finish_policy(
    builder: Builder, outputs: Mapping[str, str], obs_width: int, act_width: int, state_width: int
) -> Policy:
    """Close a graph that reads `obs` and `state`; `outputs` has its `action` and `next_state`."""
    inputs = [rows_of(OBS, obs_width)]
    returned = [(rows_of(ACTION, act_width), outputs[ACTION])]
    if state_width:
        inputs.append(rows_of(STATE, state_width))
        returned.append((rows_of(NEXT_STATE, state_width), outputs[NEXT_STATE]))
    return Policy(builder.finish(inputs, returned))


def _set_limits(model: ModelProto, spec: Spec) -> None:
    graph = model.graph
    if _LOW not in {tensor.name for tensor in graph.initializer}:
        for node in graph.node:
            for names in (node.input, node.output):
                names[:] = [_UNCLIPPED if name == ACTION else name for name in names]
        # Clip takes only scalar limits.
        graph.node.append(helper.make_node("Max", [_UNCLIPPED, _LOW], [_RAISED]))
        graph.node.append(helper.make_node("Min", [_RAISED, _HIGH], [ACTION]))
        graph.initializer.add(name=_LOW)
        graph.initializer.add(name=_HIGH)
    limits = {_LOW: spec.low, _HIGH: spec.high}
    for tensor in graph.initializer:
        if tensor.name in limits:
            values = np.array(limits[tensor.name], np.float32)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
