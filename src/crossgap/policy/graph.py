"""Build, prune and join ONNX graphs, at the one version that crossgap writes."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnx.inliner
import onnx.version_converter
from numpy.typing import ArrayLike
from onnx import GraphProto, ModelProto, NodeProto, ValueInfoProto, helper, numpy_helper

# ONNX Runtime 1.22 reads these. 20 is the first opset that holds all that PyTorch's layers need.
OPSET, IR_VERSION = 20, 9


class Builder:
    """Collects nodes. Methods take tensors' names and return the names of new ones."""

    def __init__(self, prefix: str = "crossgap") -> None:
        self._graph = GraphProto(name=prefix)
        self._opsets = {"": OPSET}
        self._count = 0

    def constant(self, value: ArrayLike, dtype: type = np.int64) -> str:
        name = self._new_name("constant")
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        return self.ops(kind, inputs, 1, **attributes)[0]

    def ops(self, kind: str, inputs: Sequence[str], count: int, **attributes: Any) -> list[str]:
        """A node with `count` outputs."""
        outputs = [self._new_name(kind) for _ in range(count)]
        self._graph.node.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs

    def split(self, rows: str, widths: Sequence[int]) -> list[str]:
        if len(widths) == 1:
            return [rows]
        return self.ops("Split", [rows, self.constant(widths)], len(widths), axis=1)

    def concat(self, parts: Sequence[str]) -> str:
        return parts[0] if len(parts) == 1 else self.op("Concat", *parts, axis=1)

    def embed(self, model: ModelProto, feeds: Mapping[str, str]) -> dict[str, str]:
        """Copy in a model of our opset, with each of its inputs fed by a tensor of this graph."""
        prefix = self._new_name("part") + "/"
        part = onnx.compose.add_prefix_graph(model.graph, prefix)
        for tensor in model.graph.input:
            self._alias(feeds[tensor.name], prefix + tensor.name)
        self._graph.node.extend(part.node)
        self._graph.initializer.extend(part.initializer)
        self.use_domains_of(model)
        return {tensor.name: prefix + tensor.name for tensor in model.graph.output}

    def use_domains_of(self, model: ModelProto) -> None:
        self._opsets |= {opset.domain: opset.version for opset in model.opset_import}

    def finish(
        self, inputs: Sequence[ValueInfoProto], outputs: Sequence[tuple[ValueInfoProto, str]]
    ) -> ModelProto:
        """`outputs` pairs each declared output with the tensor that it returns."""
        self._graph.input.extend(inputs)
        for declared, tensor in outputs:
            self._alias(tensor, declared.name)
            self._graph.output.append(declared)
        opsets = [helper.make_opsetid(*opset) for opset in self._opsets.items()]
        return helper.make_model(
            self._graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="crossgap"
        )

    def _alias(self, tensor: str, name: str) -> None:
        self._graph.node.append(helper.make_node("Identity", [tensor], [name]))

    def _new_name(self, kind: str) -> str:
        self._count += 1
        return f"{self._graph.name}/{kind}_{self._count}"


def rows_of(name: str, width: int) -> ValueInfoProto:
    """Declares a float32 tensor of shape (batch, width)."""
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", width])


def metadata(model: ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def all_nodes(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    """The nodes, and those in their branches and loops."""
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g.node)


def reads(node: NodeProto) -> set[str]:
    return {name for inner in all_nodes([node]) for name in inner.input if name}


def pruned(model: ModelProto, outputs: Collection[str]) -> ModelProto:
    """A copy with only what these tensors need. Shapes noted inside the graph are dropped."""
    needed, nodes = set(outputs), []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output):
            nodes.append(node)
            needed |= reads(node)
    weights = [tensor for tensor in model.graph.initializer if tensor.name in needed]
    needed -= {tensor.name for tensor in weights}
    declared = {tensor.name: tensor for tensor in model.graph.output}
    graph = helper.make_graph(
        nodes[::-1],
        "policy",
        [tensor for tensor in model.graph.input if tensor.name in needed],
        [declared.get(name, ValueInfoProto(name=name)) for name in outputs],
        weights,
    )
    return helper.make_model(
        graph,
        opset_imports=model.opset_import,
        ir_version=max(model.ir_version, 4),
        functions=model.functions,
    )


def pinned(model: ModelProto) -> ModelProto:
    """The same function at `OPSET`."""
    model = onnx.inliner.inline_local_functions(model)
    kinds = {node.op_type for node in all_nodes(model.graph.node) if not node.domain}
    if newer := [("", kind) for kind in kinds if not onnx.defs.has(kind, OPSET)]:
        # The standard defines its later operators, such as Attention, by earlier ones.
        model.graph.value_info.extend(
            helper.make_tensor_value_info(weight.name, weight.data_type, weight.dims)
            for weight in model.graph.initializer
        )
        model = onnx.shape_inference.infer_shapes(model)
        model = onnx.inliner.inline_selected_functions(model, newer, inline_schema_functions=True)
        model = pruned(model, [tensor.name for tensor in model.graph.output])
    model = onnx.version_converter.convert_version(model, OPSET)
    used = {node.domain for node in all_nodes(model.graph.node)} | {""}
    opsets = [opset for opset in model.opset_import if opset.domain in used]
    return helper.make_model(model.graph, opset_imports=opsets, ir_version=IR_VERSION)
