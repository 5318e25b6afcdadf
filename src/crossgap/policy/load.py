"""Bring any trainer's ONNX export to crossgap's interface."""

import os
from collections.abc import Callable

from onnx import ModelProto, helper

from crossgap.channels import METADATA_KEY
from crossgap.errors import CrossgapError
from crossgap.policy.check import check_export, probes
from crossgap.policy.free_batch import all_rows_at_once, row_by_row
from crossgap.policy.graph import metadata
from crossgap.policy.onnx_file import read_onnx
from crossgap.policy.policy import Policy
from crossgap.policy.source_graph import SourceGraph, as_users_error
from crossgap.policy.stated_spec import stated_spec
from crossgap.runtime.session import INTERFACES

PolicySource = str | os.PathLike[str] | bytes | ModelProto | Policy


def load_policy(source: PolicySource) -> Policy:
    """The policy in an ONNX file, its bytes or its model, checked against the graph as it came."""
    if isinstance(source, Policy):
        return source
    graph = open_graph(source)
    if _is_ours(graph.model):
        spec = stated_spec(graph)
        return _checked(lambda graph: Policy(graph.model), graph).with_spec(spec)
    try:
        policy = _checked(all_rows_at_once, graph)
    except CrossgapError:
        policy = _checked(row_by_row, graph)
    kept = {key: value for key, value in metadata(graph.model).items() if key != METADATA_KEY}
    helper.set_model_props(policy.model, kept)
    return policy.with_spec(stated_spec(graph))


def open_graph(source: PolicySource) -> SourceGraph:
    model = source.model if isinstance(source, Policy) else read_onnx(source)
    with as_users_error("load"):
        return SourceGraph(model)


def _is_ours(model: ModelProto) -> bool:
    """Such a file is not wrapped again, so that its limits can still be changed."""
    tensors = (*model.graph.input, *model.graph.output)
    return (
        model.producer_name == "crossgap"
        and [tensor.name for tensor in tensors] in INTERFACES
        and all(tensor.type.tensor_type.shape.dim[0].dim_param == "batch" for tensor in tensors)
    )


def _checked(convert: Callable[[SourceGraph], Policy], graph: SourceGraph) -> Policy:
    with as_users_error("convert"):
        policy = convert(graph)
        check_export(policy, graph.step, probes(policy))
    return policy
