"""MuJoCo Warp's ray tracer, on the CPU, along rays of our own lens. It needs no OpenGL."""

import os
from collections.abc import Callable
from typing import Any

import cv2
import mujoco
import mujoco_warp
import numpy as np
import warp
from jaxtyping import Float, Int, UInt8

from crossgap.errors import CrossgapError
from crossgap.perception.look import DATA_FIELDS, Look
from crossgap.perception.mjcf import PROP

_TO_MUJOCO = np.array([1, -1, -1], np.float32)


class Tracer:
    """Traces `count` rays at a time. They form one row of pixels, which Warp keeps in order."""

    def __init__(self, model: Any, count: int) -> None:
        _start_quietly()
        self._camera = model.camera(f"{PROP}camera").id
        with warp.ScopedDevice("cpu"):
            try:
                self._model, self._data = mujoco_warp.put_model(model), mujoco_warp.make_data(model)
            except (NotImplementedError, ValueError) as error:
                raise CrossgapError(
                    f"The renderer cannot take this MJCF file: {error} Leave that part out of it."
                ) from error
            self._context = mujoco_warp.create_render_context(
                model,
                cam_res=(count, 1),
                cam_active=[self._camera],
                render_rgb=True,
                render_depth=False,
                render_seg=True,
                use_shadows=True,
                render_skybox=True,
            )
            self._refit, self._render = (
                self._recorded(step) for step in (mujoco_warp.refit_bvh, mujoco_warp.render)
            )
        self._views: dict[str, np.ndarray] = {}

    def __call__(
        self, look: Look, rays: Float[np.ndarray, "3 count"]
    ) -> tuple[UInt8[np.ndarray, "count 3"], Int[np.ndarray, " count"]]:
        """The colour and the geom, or −1, along each unit ray of the camera's frame."""
        for name, value in look.fields.items():
            self._view(self._data if name in DATA_FIELDS else self._model, name)[0] = value
        self._view(self._data, "cam_xpos")[0, self._camera] = look.camera.position
        self._view(self._data, "cam_xmat")[0, self._camera] = look.camera.rotation * _TO_MUJOCO
        np.multiply(rays, _TO_MUJOCO[:, None], out=self._view(self._context, "ray").T)
        warp.capture_launch(self._refit)
        # Distractors jump about, and a tree that is only refitted soon holds them loosely.
        self._context.bvh.rebuild()
        warp.capture_launch(self._render)
        bgra = self._view(self._context, "rgb_data").view(np.uint8).reshape(1, -1, 4)
        index, kind = self._view(self._context, "seg_data")[0].T
        geoms = np.where(kind == int(mujoco.mjtObj.mjOBJ_FLEX), -2, index)
        return np.asarray(cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGB))[0], geoms

    def _recorded(self, step: Callable[..., None]) -> Any:
        """Replaying a launch spares packing its hundred arguments for every image."""
        with warp.ScopedCapture("cpu", force_module_load=False) as capture:
            step(self._model, self._data, self._context)
        return capture.graph

    def _view(self, owner: Any, name: str) -> np.ndarray:
        """On the CPU, NumPy shares Warp's memory."""
        if name not in self._views:
            self._views[name] = getattr(owner, name).numpy()
        return self._views[name]


def _start_quietly() -> None:
    """Warp's C code warns on stderr that there is no GPU, and rendering needs none."""
    warp.config.log_level, stderr = warp.LOG_WARNING, os.dup(2)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
        try:
            warp.init()
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
