"""A chain of layers: the form in which crossgap trains policies and reads other people's."""

from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": jnp.tanh,
    "relu": jax.nn.relu,
    "elu": jax.nn.elu,
    "sigmoid": jax.nn.sigmoid,
    "swish": jax.nn.swish,
    "softmax": jax.nn.softmax,
    "log_softmax": jax.nn.log_softmax,
    "leaky_relu": jax.nn.leaky_relu,
    "selu": jax.nn.selu,
    "gelu": lambda x: jax.nn.gelu(x, approximate=False),
    "gelu_tanh": lambda x: jax.nn.gelu(x, approximate=True),
    "softplus": jax.nn.softplus,
    "softsign": jax.nn.soft_sign,
    "mish": jax.nn.mish,
}


class Dense(eqx.Module):
    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        return x @ self.weight + self.bias


class Rescale(eqx.Module):
    """(x + offset) * scale, such as a normaliser. Training leaves it alone."""

    offset: Float[Array, " width"]
    scale: Float[Array, " width"]

    def __call__(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        return (x + self.offset) * self.scale


class Clip(eqx.Module):
    """Training leaves the limits alone."""

    low: Float[Array, " width"]
    high: Float[Array, " width"]

    def __call__(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        return jnp.minimum(jnp.maximum(x, self.low), self.high)


class Activation(eqx.Module):
    name: str = eqx.field(static=True)

    def __call__(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        return ACTIVATIONS[self.name](x)


Layer = Dense | Rescale | Clip | Activation


class Mlp(eqx.Module):
    layers: tuple[Layer, ...]

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        for layer in self.layers:
            x = layer(x)
        return x
