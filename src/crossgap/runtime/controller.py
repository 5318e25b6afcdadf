"""Run a policy in a robot's control loop."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from crossgap.channels import METADATA_KEY, Spec
from crossgap.errors import CrossgapError
from crossgap.runtime.readings import Row
from crossgap.runtime.session import ACTION, INTERFACES, NEXT_STATE, OBS, STATE, open_session

if TYPE_CHECKING:
    from jaxtyping import Float
    from numpy.typing import ArrayLike


class Controller:
    """Steps a `policy.onnx` that crossgap wrote, and carries its memory. Use it from one thread.

    `spec` holds the channels' names, the period `dt` and the limits.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        try:
            session = open_session(os.fspath(path))
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise CrossgapError(
                f"Cannot load the policy {path}: {error} Check the path, or copy the file again."
            ) from error
        inputs, outputs = session.get_inputs(), session.get_outputs()
        shapes = {tensor.name: tensor.shape for tensor in (*inputs, *outputs)}
        if list(shapes) not in INTERFACES or any(
            len(shape) != 2 or not isinstance(shape[1], int) for shape in shapes.values()
        ):
            raise CrossgapError(
                f"{path} has the tensors {', '.join(shapes)}, not crossgap's. Use the policy.onnx "
                "that `crossgap adapt` writes without --drop-in, or convert this one with "
                "crossgap.policy.load.load_policy(path).save(new_path)."
            )
        stated = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        self.spec = Spec.from_json(stated) if stated else Spec()

        # The session reads and writes these arrays in place. The results share one buffer,
        # so that one test covers them.
        act_width, state_width = shapes[ACTION][1], shapes.get(STATE, [1, 0])[1]
        self._obs = Row(self.spec.obs, np.zeros(shapes[OBS][1], np.float32))
        self._state = np.zeros(state_width, np.float32)
        self._results = np.zeros(act_width + state_width, np.float32)
        self._action, self._next_state = np.split(self._results, [act_width])
        arrays = {
            OBS: self._obs.values,
            STATE: self._state,
            ACTION: self._action,
            NEXT_STATE: self._next_state,
        }
        self._session, self._binding = session, session.io_binding()
        for name in shapes:
            bind = self._binding.bind_input if name in (OBS, STATE) else self._binding.bind_output
            bind(name, "cpu", 0, np.float32, [1, len(arrays[name])], arrays[name].ctypes.data)
        session.run_with_iobinding(self._binding)  # the first run is the slow one

    def reset(self) -> None:
        """Forget the past. Call it when an episode starts, and after any pause."""
        self._state[:] = 0

    def step(self, obs: ArrayLike | Mapping[str, ArrayLike]) -> Float[np.ndarray, " act"]:
        """The action for one reading: a vector in the policy's order, or a dict by name.

        A reading or a result that is not finite raises, and leaves the memory as it was.
        """
        self._obs.fill(obs)
        # Searching bytes takes a fraction of the time of `.all()`.
        if 0 in np.isfinite(self._obs.values).tobytes():
            self._refuse_reading()
        self._session.run_with_iobinding(self._binding)
        if 0 in np.isfinite(self._results).tobytes():
            raise CrossgapError(
                "The policy's result is not finite, so no action was given. Stop the robot, and "
                "check the readings' units and ranges with `crossgap replay`."
            )
        if len(self._state):
            self._state[:] = self._next_state
        return self._action.copy()

    def _refuse_reading(self) -> NoReturn:
        column = int(np.isfinite(self._obs.values).argmin())
        name = repr(self.spec.obs[column]) if self.spec.obs else f"at index {column}"
        raise CrossgapError(
            f"The reading {name} is {self._obs.values[column]}, so no action was given and the "
            "policy's memory is as it was. Stop the robot or hold it, and check that sensor."
        )
