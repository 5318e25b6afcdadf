"""Write a trained network as model.onnx, with its cropping and shrinking inside."""

from collections.abc import Callable

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, UInt8
from onnx import TensorProto, helper

from crossgap.perception import paper
from crossgap.perception.lens import Box
from crossgap.perception.locator import Locator
from crossgap.perception.model import (
    CONFIDENCE,
    IMAGE,
    KEY,
    SURE,
    TARGETS,
    Description,
    Model,
    Photos,
)
from crossgap.perception.stage import Stage
from crossgap.perception.workspace import Workspace
from crossgap.policy.export import graph_of
from crossgap.policy.graph import Builder, rows_of

Crops = UInt8[np.ndarray, "images height width 3"]
Network = Callable[[Array], tuple[Array, Array]]

CHECKED = 8


def export_locator(locator: Locator, stage: Stage, images: Crops) -> Model:
    """`images` are working images, on which the file must agree with the network."""
    return _exported(locator, stage, locator.geometry.workspace, locator.geometry.crop, images)


def export_paper(
    network: paper.PaperNetwork, stage: Stage, workspace: Workspace, images: Crops
) -> Model:
    def always_sure(image: Array) -> tuple[Array, Array]:
        return network(image), image[:, 0, 0, 0] * 0 + 1

    return _exported(always_sure, stage, workspace, stage.crop, images)


def in_photos(images: Crops, crop: Box, width: int, height: int) -> Photos:
    """Black photos whose crop shrinks to these images."""
    photos = np.zeros((len(images), height, width, 3), np.uint8)
    for photo, image in zip(photos, images, strict=True):
        photo[crop.slices] = cv2.resize(image, crop[2:], interpolation=cv2.INTER_NEAREST_EXACT)
    return photos


def _exported(
    network: Network, stage: Stage, workspace: Workspace, crop: Box, images: Crops
) -> Model:
    scene, lens, (height, width) = stage.scene, stage.lens, images.shape[1:3]
    builder = Builder()
    ends = ([crop.top, crop.left], [crop.top + crop.height, crop.left + crop.width], [1, 2])
    cropped = builder.op(
        "Cast", builder.op("Slice", IMAGE, *map(builder.constant, ends)), to=TensorProto.FLOAT
    )
    planes = builder.op("Transpose", cropped, perm=[0, 3, 1, 2])
    if (crop.height % height, crop.width % width) == (0, 0):
        square = [crop.height // height, crop.width // width]
        planes = builder.op("AveragePool", planes, kernel_shape=square, strides=square)
    else:
        rows = builder.constant(_area_weights(crop.height, height).T, np.float32)
        columns = builder.constant(_area_weights(crop.width, width), np.float32)
        planes = builder.op("MatMul", builder.op("MatMul", rows, planes), columns)
    graph = graph_of(network, [(height, width, 3)])
    results = builder.embed(
        graph, {graph.graph.input[0].name: builder.op("Transpose", planes, perm=[0, 2, 3, 1])}
    )
    declared = (
        rows_of(TARGETS, len(scene.targets)),
        helper.make_tensor_value_info(CONFIDENCE, TensorProto.FLOAT, ["batch"]),
    )
    photo = helper.make_tensor_value_info(
        IMAGE, TensorProto.UINT8, ["batch", lens.height, lens.width, 3]
    )
    onnx = builder.finish([photo], list(zip(declared, results.values(), strict=True)))
    periods, middle = (
        tuple(map(scene.period, scene.targets)),
        tuple(workspace.anchors.mean(axis=0).tolist()),
    )
    stated = Description(scene.targets, periods, lens, workspace.camera, middle, stage.lift)
    helper.set_model_props(onnx, {KEY: stated.to_json()})
    model = Model(onnx.SerializeToString())
    _check(
        model,
        network,
        in_photos(images[:CHECKED], crop, lens.width, lens.height),
        crop,
        (width, height),
        workspace,
    )
    return model


def _area_weights(many: int, few: int) -> np.ndarray:
    """How much of each of `few` pixels each of `many` covers."""
    edges = np.arange(many + 1)[:, None] * few / many
    return np.diff(np.clip(edges - np.arange(few), 0, 1), axis=0)


def _check(
    model: Model,
    network: Network,
    photos: Photos,
    crop: Box,
    size: tuple[int, int],
    workspace: Workspace,
) -> None:
    shrunk = [
        cv2.resize(one[crop.slices].astype(np.float32), size, interpolation=cv2.INTER_AREA)
        for one in photos
    ]
    wanted, sure = jax.jit(lambda images: network(images))(jnp.asarray(np.array(shrunk)))
    found, confidence = model(photos)
    off = np.abs(found - wanted) / (np.ptp(workspace.targets, axis=0) + 1e-3)
    # Where nothing is found, a rounding error can pick another candidate.
    if not (
        np.allclose(confidence, sure, atol=0.02) and (off[np.asarray(sure) > SURE] < 2e-3).all()
    ):
        raise RuntimeError("The exported model differs from the network that was trained.")
