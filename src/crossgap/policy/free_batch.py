"""Two ways to give somebody else's graph crossgap's interface, with its free batch axis."""

import math

from onnx import ModelProto, TensorProto, helper

from crossgap.policy.graph import Builder, pinned, pruned
from crossgap.policy.policy import Policy, finish_policy
from crossgap.policy.source_graph import SourceGraph
from crossgap.runtime.session import ACTION, NEXT_STATE, OBS, STATE


def all_rows_at_once(source: SourceGraph) -> Policy:
    """Fast, and right unless the graph relies on its batch size in more than its reshapes."""
    builder = Builder()
    core = _with_free_reshapes(pinned(source.core), source.batch)
    return _finish(builder, _wire(builder, source, core, OBS, STATE, any_batch=True), source)


def row_by_row(source: SourceGraph) -> Policy:
    """Right for any graph of one row: a Scan node runs it, unchanged, on each row in turn."""
    body = Builder("row")
    core = pinned(source.core)
    inputs = {OBS: source.obs_width, STATE: source.state_width}
    scanned = [name for name, width in inputs.items() if width]
    outputs = _wire(body, source, core, f"row/{OBS}", f"row/{STATE}", any_batch=False)
    graph = body.finish(
        [
            helper.make_tensor_value_info(f"row/{n}", TensorProto.FLOAT, [1, inputs[n]])
            for n in scanned
        ],
        [
            (helper.make_tensor_value_info(f"row/{n}", TensorProto.FLOAT, None), t)
            for n, t in outputs.items()
        ],
    ).graph

    builder = Builder()
    builder.use_domains_of(core)
    stacks = [builder.op("Unsqueeze", name, builder.constant([1])) for name in scanned]
    results = builder.ops("Scan", stacks, len(outputs), body=graph, num_scan_inputs=len(stacks))
    rows = [builder.op("Flatten", result) for result in results]
    return _finish(builder, dict(zip(outputs, rows, strict=True)), source)


def _finish(builder: Builder, outputs: dict[str, str], source: SourceGraph) -> Policy:
    return finish_policy(
        builder, outputs, source.obs_width, source.action.width, source.state_width
    )


def _wire(
    builder: Builder, source: SourceGraph, core: ModelProto, obs: str, state: str, any_batch: bool
) -> dict[str, str]:
    feeds = {}
    for rows, ports in ((obs, source.readings), (state, source.states)):
        parts = builder.split(rows, [port.width for port in ports]) if ports else []
        for port, part in zip(ports, parts, strict=True):
            feeds[port.name] = port.unpack(builder, part, any_batch)
    results = builder.embed(core, feeds)
    outputs = {ACTION: source.action.pack(builder, results[source.action.name])}
    if source.states:
        parts = [port.pack(builder, results[port.name]) for port in source.next_states]
        outputs[NEXT_STATE] = builder.concat(parts)
    return outputs


def _with_free_reshapes(model: ModelProto, batch: int) -> ModelProto:
    """Tracing writes the batch size into reshapes' targets; leave it to be inferred instead."""
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {n.output[0]: n.attribute[0].t for n in graph.node if n.op_type == "Constant"}
    shapes = {
        tensor.name: [dim.dim_value for dim in tensor.type.tensor_type.shape.dim]
        for tensor in (*graph.value_info, *graph.output)
    }
    for node in graph.node:
        if node.op_type != "Reshape" or node.input[1] not in constants:
            continue
        target = shapes.get(node.output[0], [])
        if not target or math.prod(target) <= 0 or batch not in target[:-1]:
            continue
        # The last of the leading ones: recurrent layers put steps and directions before the batch.
        axis = target.index(batch)
        while axis + 2 < len(target) and target[axis + 1] == batch:
            axis += 1
        node.input[1] = f"{node.output[0]}/any_batch"
        free = helper.make_tensor(
            node.input[1],
            TensorProto.INT64,
            [len(target)],
            [*target[:axis], -1, *target[axis + 1 :]],
        )
        graph.initializer.append(free)
    return pruned(model, [tensor.name for tensor in graph.output])
