"""Where each target comes from: geometry, the object's look, or a function of those."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from crossgap.learn.initial import new_mlp
from crossgap.learn.supervised import fit
from crossgap.perception.scene import POSITION, YAW
from crossgap.perception.stage import Stage
from crossgap.perception.workspace import Workspace
from crossgap.policy.mlp import Mlp, Rescale

IMPLIED_POSES = 8000


@dataclass(frozen=True, eq=False)
class Targets:
    """A target that shows is read as a phase: a full turn is its `period`, about its `centre`."""

    names: tuple[str, ...]
    shown: tuple[int, ...]
    centres: Float[np.ndarray, " angles"]
    periods: Float[np.ndarray, " angles"]
    lift: float

    @staticmethod
    def of(stage: Stage, workspace: Workspace) -> "Targets":
        names = stage.scene.targets
        shown = tuple(index for index, name in enumerate(names) if stage.shows(name))
        values = workspace.targets[:, shown]
        spans, turns = (
            np.ptp(values, axis=0),
            [stage.scene.period(names[one]) or np.inf for one in shown],
        )
        centres = (values.max(axis=0) + values.min(axis=0)) / 2
        if YAW in names and spans[(yaw := shown.index(names.index(YAW)))] > 0.95 * turns[yaw]:
            centres[yaw] = 0
        periods = np.minimum(turns, 2 * spans + 1e-6)
        return Targets(
            names, shown, centres.astype(np.float32), periods.astype(np.float32), stage.lift
        )

    @property
    def implied(self) -> list[int]:
        """Such as the joint angles of a grasp, which follow from the object's pose."""
        return [
            index
            for index, name in enumerate(self.names)
            if index not in self.shown and name not in POSITION
        ]

    def phases(
        self, values: Float[np.ndarray, "batch targets"]
    ) -> Float[np.ndarray, "batch angles"]:
        return 2 * np.pi * (values[:, self.shown] - self.centres) / self.periods

    def values(
        self,
        anchor: Float[Array, "batch 3"],
        phases: Float[Array, "batch angles"] | None,
        implier: Mlp | None,
    ) -> Float[Array, "batch targets"]:
        place = anchor - np.array([0, 0, self.lift], np.float32)
        columns = {
            self.names.index(name): place[:, axis]
            for axis, name in enumerate(POSITION)
            if name in self.names
        }
        pose = anchor
        if phases is not None:
            read = self.centres + phases * (self.periods / np.float32(2 * np.pi))
            columns |= {index: read[:, place] for place, index in enumerate(self.shown)}
            pose = jnp.concatenate([anchor, jnp.cos(phases), jnp.sin(phases)], axis=1)
        if implier is not None:
            implied = implier(pose)
            columns |= {index: implied[:, place] for place, index in enumerate(self.implied)}
        return jnp.stack([columns[index] for index in range(len(self.names))], axis=1)


def trained_implier(stage: Stage, targets: Targets, rng: np.random.Generator) -> Mlp | None:
    """It learns from poses alone, and needs no image."""
    if not targets.implied:
        return None
    poses = [stage.draw(rng) for _ in range(IMPLIED_POSES)]
    values, anchors = (
        np.array([stage.targets(one) for one in poses]),
        np.array([one.anchor for one in poses]),
    )
    phases, wanted = targets.phases(values), values[:, targets.implied]
    inputs = np.hstack([anchors, np.cos(phases), np.sin(phases)])
    spreads = np.append(np.full(3, anchors.std(axis=0).max() + 1e-9), np.ones(2 * phases.shape[1]))
    scaler = Rescale(*jnp.asarray([-inputs.mean(axis=0), 1 / spreads], jnp.float32))
    level, spread = wanted.mean(axis=0), wanted.std(axis=0) + 1e-6
    network = new_mlp((inputs.shape[1], 64, 64, len(level)), rng, "swish")
    data = (scaler(jnp.asarray(inputs)), ((wanted - level) / spread).astype(np.float32))
    network = fit(
        network, _squares, data, rng, steps=3000, batch=256, rate=0.005, label="Learning the poses"
    )
    return Mlp(
        (scaler, *network.layers, Rescale(*jnp.asarray([level / spread, spread], jnp.float32)))
    )


def _squares(network: Mlp, rows: tuple[Array, Array], _: Array) -> Float[Array, ""]:
    return jnp.mean((network(rows[0]) - rows[1]) ** 2)
