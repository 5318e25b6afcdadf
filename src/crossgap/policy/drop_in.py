"""Write an adapted policy for a runner that cannot be changed."""

from onnx import ModelProto, helper

from crossgap.channels import METADATA_KEY
from crossgap.errors import CrossgapError
from crossgap.policy.check import check_export, probes
from crossgap.policy.graph import Builder, metadata, pinned, pruned
from crossgap.policy.load import PolicySource, open_graph
from crossgap.policy.policy import Policy
from crossgap.policy.source_graph import SourceGraph, as_users_error
from crossgap.runtime.session import ACTION, NEXT_STATE, OBS, STATE


def drop_in(policy: Policy, original: PolicySource) -> ModelProto:
    """`policy` under the original's tensor names, order, types, shapes and metadata.

    Outputs that `policy` does not give, such as a value, are still computed by the original
    network, from the readings as they arrive. Pass the original's file: a loaded `Policy` has
    crossgap's interface already, and no longer knows its own.
    """
    source = open_graph(original)
    _check_fits(policy, source)
    builder = Builder("drop_in")
    feeds = {
        name: builder.concat([port.pack(builder, port.name) for port in ports])
        for name, ports in ((OBS, source.readings), (STATE, source.states))
        if ports
    }
    results = builder.embed(policy.model, feeds)
    outputs = {source.action.name: source.action.unpack(builder, results[ACTION], any_batch=False)}
    if source.states:
        parts = builder.split(results[NEXT_STATE], [port.width for port in source.states])
        for port, part in zip(source.next_states, parts, strict=True):
            outputs[port.name] = port.unpack(builder, part, any_batch=False)

    graph = source.model.graph
    with as_users_error("convert"):
        if others := [tensor.name for tensor in graph.output if tensor.name not in outputs]:
            rest = pinned(pruned(source.model, others))
            outputs |= builder.embed(rest, {tensor.name: tensor.name for tensor in graph.input})
        weights = {tensor.name for tensor in graph.initializer}
        model = builder.finish(
            [tensor for tensor in graph.input if tensor.name not in weights],
            [(tensor, outputs[tensor.name]) for tensor in graph.output],
        )
        model.doc_string = source.model.doc_string
        stated = metadata(source.model) | {METADATA_KEY: policy.spec.to_json()}
        helper.set_model_props(model, stated)
        check_export(policy, SourceGraph(model).step, probes(policy))
    return model


def _check_fits(policy: Policy, source: SourceGraph) -> None:
    if policy.state_width != source.state_width:
        raise CrossgapError(
            f"The adapted policy keeps {policy.state_width} values of state, but the original's "
            f"runner carries {source.state_width}. Leave out --drop-in, and use crossgap.runtime."
        )
    if (policy.obs_width, policy.act_width) != (source.obs_width, source.action.width):
        raise CrossgapError(
            f"The adapted policy maps {policy.obs_width} values to {policy.act_width}, but the "
            f"original maps {source.obs_width} to {source.action.width}. Give the file that was "
            "adapted."
        )
