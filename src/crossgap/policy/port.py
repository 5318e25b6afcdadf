"""One tensor of somebody else's graph, and its translation to and from rows of float32."""

import math
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper

from crossgap.policy.episodes import Rows
from crossgap.policy.graph import Builder


@dataclass(frozen=True)
class Port:
    name: str
    element: int  # a TensorProto data type
    shape: tuple[int, ...]  # at the batch size that the graph is run with
    batch_axis: int | None

    @property
    def row_shape(self) -> tuple[int, ...]:
        return tuple(size for axis, size in enumerate(self.shape) if axis != self.batch_axis)

    @property
    def width(self) -> int:
        return math.prod(self.row_shape)

    def array_from(self, rows: Rows) -> np.ndarray:
        array = np.moveaxis(rows.reshape(-1, *self.row_shape), 0, self.batch_axis or 0)
        return array.reshape(self.shape).astype(helper.tensor_dtype_to_np_dtype(self.element))

    def rows_from(self, array: np.ndarray) -> Rows:
        if self.batch_axis:
            array = np.moveaxis(array, self.batch_axis, 0)
        return array.reshape(-1, self.width).astype(np.float32)

    def unpack(self, builder: Builder, rows: str, any_batch: bool) -> str:
        """`array_from` as nodes. With `any_batch`, a tensor without a batch axis gains one."""
        if self.batch_axis is None and not any_batch:
            rows = builder.op("Reshape", rows, builder.constant(self.shape))
        elif len(self.row_shape) != 1:
            rows = builder.op("Reshape", rows, builder.constant([-1, *self.row_shape]))
        if self.batch_axis:
            rows = builder.op("Transpose", rows, perm=np.argsort(self._batch_first).tolist())
        if self.element != TensorProto.FLOAT:
            rows = builder.op("Cast", rows, to=self.element)
        return rows

    def pack(self, builder: Builder, tensor: str) -> str:
        """`rows_from` as nodes."""
        if self.element != TensorProto.FLOAT:
            tensor = builder.op("Cast", tensor, to=TensorProto.FLOAT)
        if self.batch_axis:
            tensor = builder.op("Transpose", tensor, perm=self._batch_first)
        if self.batch_axis is None or len(self.row_shape) != 1:
            tensor = builder.op("Reshape", tensor, builder.constant([-1, self.width]))
        return tensor

    @property
    def _batch_first(self) -> list[int]:
        return sorted(range(len(self.shape)), key=lambda axis: axis != self.batch_axis)
