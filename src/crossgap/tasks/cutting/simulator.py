"""The cutting simulator: a point tool under ideal impedance control, with perfect sensors."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from crossgap.channels import Spec
from crossgap.sim.jax_task import JaxEnv, JaxTask, Transition
from crossgap.tasks.cutting import job
from crossgap.tasks.cutting.forces import Saw
from crossgap.tasks.cutting.materials import any_material

SAW = Saw()


class State(NamedTuple):
    piece: job.Workpiece
    setpoint: Float[Array, " 3"]
    position: Float[Array, " 3"]
    velocity: Float[Array, " 3"]
    skew: Float[Array, ""]


class Cutting(JaxTask):
    mass: float = 10.0  # kg: about what the iiwa presents at the tool
    skew: float = 0.05  # rad: the blade is off the feed direction by up to this much

    @property
    def spec(self) -> Spec:
        return job.SPEC

    def reset(self, key: PRNGKeyArray) -> tuple[State, Float[Array, " 11"]]:
        material, place, skew = jax.random.split(key, 3)
        piece, start = job.new_workpiece(place, any_material(material))
        rest = jnp.zeros(3)
        state = State(piece, start, start, rest, self.skew * jax.random.uniform(skew, minval=-1))
        return state, job.reading(rest, rest, rest, start)

    def step(self, state: State, action: Float[Array, " 5"]) -> Transition:
        command = job.command(action, state.setpoint)

        def cycle(
            now: State, _: None
        ) -> tuple[State, tuple[Float[Array, " 3"], Float[Array, " 3"]]]:
            piece, force = job.cut(SAW, now.piece, now.position, now.velocity, now.skew)
            error = now.setpoint - now.position
            acceleration = job.impedance(command.stiffness, error, command.velocity - now.velocity)
            velocity = now.velocity + job.CYCLE * (acceleration + 1000 * force / self.mass)
            setpoint = now.setpoint + job.CYCLE * command.velocity
            return State(
                piece, setpoint, now.position + job.CYCLE * velocity, velocity, now.skew
            ), (error, force)

        after, (errors, forces) = jax.lax.scan(cycle, state, length=job.CYCLES)
        obs = job.reading(
            after.setpoint - after.position, after.velocity, forces.mean(axis=0), after.setpoint
        )
        reward = job.reward(job.work_done(SAW, state.piece, after.piece, errors, forces))
        return Transition(after, obs, reward, job.finished(after.setpoint), jnp.array(False))


def make(**parameters: float) -> JaxEnv:
    return JaxEnv(Cutting(**parameters))
