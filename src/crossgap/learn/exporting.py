"""From a trained network to an ONNX policy that has been run against it."""

from collections.abc import Sequence

import equinox as eqx
import numpy as np
from jaxtyping import Float

from crossgap.channels import Spec
from crossgap.policy.export import check_export, export
from crossgap.policy.mlp import Mlp
from crossgap.policy.policy import Policy

Rows = Float[np.ndarray, "rows width"]


def export_network(network: Mlp, spec: Spec, episodes: Sequence[Rows]) -> Policy:
    policy, forward = export(network, len(spec.obs)).with_spec(spec), eqx.filter_jit(network)
    check_export(
        policy, lambda obs, state: (limited(np.asarray(forward(obs)), spec), state), episodes
    )
    return policy


def limited(action: Rows, spec: Spec) -> Rows:
    return np.clip(action, spec.low or -np.inf, spec.high or np.inf).astype(np.float32)
