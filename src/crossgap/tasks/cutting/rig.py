"""The rig: a simulated stand-in for the paper's robot, with the faults of a real cell."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from crossgap.channels import Spec
from crossgap.robots.chain import apply
from crossgap.sim.jax_task import JaxEnv, JaxTask, Transition
from crossgap.tasks.cutting import arm, job, wrist
from crossgap.tasks.cutting.forces import Saw
from crossgap.tasks.cutting.materials import listed_material
from crossgap.tasks.cutting.surface import Surface

SAW = Saw(teeth=100)
RUN_OUT = 0.02  # mm: a slitting saw on an ordinary arbor
SKEW, WOBBLE = 0.03, 0.02  # rad: the blade is mounted askew, and is not quite flat
MATERIAL_SCATTER = 0.2
WEAR_PER_MM3 = 2e-5  # of the edge forces, per N/mm of the material's edge coefficient
# The policy runs on a workstation: readings are 8 ms old, and commands take 12 ms to act.
READING_CYCLES, COMMAND_CYCLES = 4, 6


class Cell(NamedTuple):
    piece: job.Workpiece
    joints: arm.Joints
    wrist: wrist.Wrist
    setpoint: Float[Array, " 3"]


class State(NamedTuple):
    cell: Cell
    start: Float[Array, " 3"]
    path: Surface
    planned: Float[Array, " 3"]  # the set point as the workstation knows it, relative to the path
    command: job.Command
    key: PRNGKeyArray


class Truth(NamedTuple):
    """What happened in a step, as no sensor of the rig reports it."""

    deviation: Float[Array, ""]  # the mean, from the set point
    load: Float[Array, ""]
    volume: Float[Array, ""]
    position: Float[Array, " 3"]


class Rig(JaxTask):
    wear: float = 0.3  # a trial's blade has edge forces up to this fraction above a new one's

    @property
    def spec(self) -> Spec:
        return job.SPEC

    def reset(self, key: PRNGKeyArray) -> tuple[State, Float[Array, " 11"]]:
        key, material, place, wear, tare = jax.random.split(key, 5)
        piece, start = job.new_workpiece(place, listed_material(material, MATERIAL_SCATTER))
        worn = self.wear * jax.random.uniform(wear)
        return self.started(piece, Surface.flat(), start, worn, tare, key)

    def started(
        self,
        piece: job.Workpiece,
        path: Surface,
        planned: Float[Array, " 3"],
        wear: Float[Array, ""],
        tare: PRNGKeyArray,
        key: PRNGKeyArray,
    ) -> tuple[State, Float[Array, " 11"]]:
        rotation, rest = arm.HOME_POSE.rotations[-1], jnp.zeros(3)
        start = planned.at[2].add(path.grazing(planned[1], SAW.radius))
        cell = Cell(_worn(piece, wear), arm.at_rest(), wrist.tared(tare, rotation), start)
        holding = job.Command(rest, jnp.array(job.SPEC.high[2:]))
        obs = job.reading(rest, rest, wrist.external_force(cell.wrist, rotation), planned)
        return State(cell, start, path, planned, holding, key), obs

    def step(self, state: State, action: Float[Array, " 5"]) -> Transition:
        return self.observed_step(state, action)[0]

    def observed_step(self, state: State, action: Float[Array, " 5"]) -> tuple[Transition, Truth]:
        key, draw = jax.random.split(state.key)
        command, path = job.command(action, state.planned), state.path
        planned = state.planned + job.PERIOD * command.velocity
        climb = path.grazing(planned[1], SAW.radius) - path.grazing(state.planned[1], SAW.radius)
        command = command._replace(velocity=command.velocity.at[2].add(climb / job.PERIOD))
        model = arm.linearise(state.cell.joints)

        def cycle(
            now: Cell, inputs: tuple[Array, Array]
        ) -> tuple[Cell, tuple[Array, Array, Array]]:
            arrived, noise = inputs
            wanted, stiffness = jnp.where(arrived, jnp.array(command), jnp.array(state.command))
            position = state.start + 1000 * model.tool_place(now.joints.angles)[:3]
            velocity = 1000 * apply(model.jacobian[:3], now.joints.speeds)
            sin, cos = jnp.sin(now.piece.spindle), jnp.cos(now.piece.spindle)
            rotor, rotor_rate = jnp.array([0, sin, -cos]), SAW.spin * jnp.array([0, cos, sin])
            piece, force = job.cut(
                SAW,
                now.piece,
                position + RUN_OUT * rotor,
                velocity + RUN_OUT * rotor_rate,
                SKEW + WOBBLE * sin,
            )
            joints, error, speed = arm.cycle(
                model,
                now.joints,
                (now.setpoint - state.start) / 1000,
                wanted / 1000,
                stiffness,
                force,
            )
            acceleration = apply(model.jacobian[:3], joints.speeds - now.joints.speeds) / job.CYCLE
            sensor = wrist.sample(now.wrist, model.rotation, force, acceleration, rotor, noise)
            measured = jnp.stack(
                [1000 * error, 1000 * speed, wrist.external_force(sensor, model.rotation)]
            )
            after = Cell(piece, joints, sensor, now.setpoint + job.CYCLE * wanted)
            return after, (now.setpoint - position, force, measured)

        inputs = jnp.arange(job.CYCLES) >= COMMAND_CYCLES, jax.random.normal(draw, (job.CYCLES, 3))
        cell, traces = jax.lax.scan(cycle, state.cell, inputs)
        errors, forces, measured = traces
        work = job.work_done(SAW, state.cell.piece, cell.piece, errors, forces)
        cell = cell._replace(
            piece=_worn(
                cell.piece, WEAR_PER_MM3 * work.volume * cell.piece.material.tangential_edge
            )
        )
        error, speed, force = _along_path(measured[-READING_CYCLES], path.slope(planned[1]))
        obs = job.reading(error, speed, force, planned)
        after = State(cell, state.start, path, planned, command, key)
        return (
            Transition(after, obs, job.reward(work), job.finished(planned), jnp.array(False)),
            Truth(*work, cell.setpoint - errors[-1]),
        )


def _along_path(vectors: Float[Array, "n 3"], slope: Float[Array, ""]) -> Float[Array, "n 3"]:
    """The policy reads across the path, along it, and normal to it."""
    x, y, z = vectors.T
    length = jnp.hypot(1, slope)
    return jnp.stack([x, (y + slope * z) / length, (z - slope * y) / length], axis=1)


def _worn(piece: job.Workpiece, wear: Float[Array, ""]) -> job.Workpiece:
    """A blunter blade rubs more, but shears as before."""
    material = piece.material._replace(
        tangential_edge=piece.material.tangential_edge * (1 + wear),
        radial_edge=piece.material.radial_edge * (1 + wear),
    )
    return piece._replace(material=material)


def make(**parameters: float) -> JaxEnv:
    return JaxEnv(Rig(**parameters))
