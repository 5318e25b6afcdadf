"""Put one network in front of another."""

from onnx import helper

from crossgap.errors import CrossgapError
from crossgap.policy.graph import Builder, metadata
from crossgap.policy.policy import Policy, finish_policy
from crossgap.runtime.session import ACTION, NEXT_STATE, OBS, STATE


def prepend(front: Policy, expert: Policy) -> Policy:
    """`front` estimates the readings that `expert` acts on. The state is front's, then expert's.

    The result keeps the expert's metadata if it reads as many values as the expert does.
    """
    if front.act_width != expert.obs_width:
        raise CrossgapError(
            f"The network in front gives {front.act_width} values, but the policy behind it "
            f"reads {expert.obs_width}. Make their widths the same."
        )
    builder = Builder()
    widths = [part.state_width for part in (front, expert) if part.state_width]
    states = iter(builder.split(STATE, widths) if widths else [])
    signal, next_states = OBS, []
    for part in (front, expert):
        feeds = {OBS: signal} | ({STATE: next(states)} if part.state_width else {})
        results = builder.embed(part.model, feeds)
        signal = results[ACTION]
        if part.state_width:
            next_states.append(results[NEXT_STATE])
    outputs = {ACTION: signal} | ({NEXT_STATE: builder.concat(next_states)} if widths else {})
    joined = finish_policy(builder, outputs, front.obs_width, expert.act_width, sum(widths))
    if front.obs_width == expert.obs_width:
        helper.set_model_props(joined.model, metadata(expert.model))
    return Policy(joined.model)
