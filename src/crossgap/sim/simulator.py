"""The one protocol through which everything steps a simulator."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Bool, Float, Int

from crossgap.channels import Spec

# A keyword argument of the environment, and the range that each episode draws it from.
Ranges = Mapping[str, tuple[float, float]]


class Step(NamedTuple):
    obs: Float[np.ndarray, "batch obs"]
    reward: Float[np.ndarray, " batch"]
    terminated: Bool[np.ndarray, " batch"]
    truncated: Bool[np.ndarray, " batch"]


class Simulator(Protocol):
    """A batch of independent episodes. The same seed and actions give the same episode."""

    spec: Spec
    batch: int

    def reset(
        self, seeds: Int[np.ndarray, " batch"], where: Bool[np.ndarray, " batch"]
    ) -> Float[np.ndarray, "batch obs"]:
        """Start an episode in the slots `where`, and return every slot's reading."""
        ...

    def step(self, action: Float[np.ndarray, "batch act"]) -> Step:
        """Clip the actions to the limits and apply them. A slot's values mean nothing between
        its episode's end and its next reset."""
        ...
