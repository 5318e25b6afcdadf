"""What a graph's own normaliser says about the readings that it was trained on."""

import numpy as np
from jaxtyping import Float

from crossgap.policy.graph import pruned, reads
from crossgap.policy.policy import Policy
from crossgap.runtime.session import ACTION, NEXT_STATE, OBS, STATE, open_session

# These move values about and leave them as they are.
LAYOUT_OPS = {"Identity", "Cast", "CastLike", "Dropout", "Transpose", "Concat", "Split", "Slice"}
LAYOUT_OPS |= {"Gather", "Flatten", "Reshape", "Squeeze", "Unsqueeze", "Expand"}
_AFFINE_OPS = {"Add", "Sub", "Mul", "Div", "BatchNormalization", "Scaler"}


def data_tensors(policy: Policy) -> set[str]:
    """The tensors whose values, and not just shapes, lead from the inputs to the outputs.

    Stable-Baselines3's graphs compute a whole standard deviation only to take its shape.
    """
    nodes = [node for node in policy.model.graph.node if node.op_type != "Shape"]
    from_inputs, to_outputs = {OBS, STATE}, {ACTION, NEXT_STATE}
    for node in nodes:
        if from_inputs & reads(node):
            from_inputs.update(node.output)
    for node in reversed(nodes):
        if to_outputs.intersection(node.output):
            to_outputs |= reads(node)
    return from_inputs & to_outputs


def read_normaliser(policy: Policy) -> tuple[Float[np.ndarray, " obs"], Float[np.ndarray, " obs"]]:
    """Each reading's mean and standard deviation; NaN where the graph does not shift it.

    A scale without a shift is taken for a change of unit, which says nothing about training.
    """
    mean, deviation = np.full((2, policy.obs_width), np.nan)
    ends = _ends_of_normaliser(policy)
    if not ends:
        return mean, deviation
    model = pruned(policy.model, ends)
    session = open_session(model.SerializeToString())

    def normalised(obs: np.ndarray) -> np.ndarray:
        feeds = {OBS: obs[None].astype(np.float32), STATE: policy.initial_state(1)}
        parts = session.run(None, {tensor.name: feeds[tensor.name] for tensor in model.graph.input})
        return np.concatenate([part.ravel() for part in parts], dtype=float)

    shift = normalised(np.zeros(policy.obs_width))
    nudge = 1024.0  # large, so that the shift's rounding does not swamp it
    for channel in range(policy.obs_width):
        with np.errstate(invalid="ignore"):
            gain = (normalised(nudge * (np.arange(policy.obs_width) == channel)) - shift) / nudge
        moved = np.flatnonzero((gain != 0) & (shift != 0) & np.isfinite(gain))
        if len(moved):
            mean[channel] = -shift[moved[0]] / gain[moved[0]]
            deviation[channel] = 1 / abs(gain[moved[0]])
    return mean, deviation


def _ends_of_normaliser(policy: Policy) -> list[str]:
    """The tensors at which shifted and scaled readings enter the rest of the graph."""
    data = data_tensors(policy)
    moved, rescaled = {OBS}, set[str]()
    ends = []
    for node in policy.model.graph.node:
        inputs = [name for name in node.input if name in data]
        affine = node.op_type in _AFFINE_OPS and inputs == node.input[:1]
        if inputs and moved.issuperset(inputs) and (affine or node.op_type in LAYOUT_OPS):
            moved.update(node.output)
            if affine or rescaled.intersection(inputs):
                rescaled.update(node.output)
        elif data.intersection(node.output):
            ends += [name for name in inputs if name in rescaled and name not in ends]
    return ends
