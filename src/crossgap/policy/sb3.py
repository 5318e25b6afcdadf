"""Turn a live Stable-Baselines3 model into a policy that needs nothing around it."""

import io
import math
import warnings
from typing import Any

import numpy as np
from gymnasium import spaces

from crossgap.channels import Spec, numbered
from crossgap.errors import CrossgapError
from crossgap.policy.check import check_export, probes
from crossgap.policy.episodes import Rows
from crossgap.policy.graph import OPSET
from crossgap.policy.load import load_policy
from crossgap.policy.policy import Policy


def from_sb3(model: Any, vec_normalize: Any = None) -> Policy:
    """What `model.predict(..., deterministic=True)` does to raw readings, as one graph.

    `vec_normalize` defaults to the one around the model's own environment. The keys of a Dict
    observation give the channels `key.0`, `key.1` and so on, in the space's order.
    """
    if vec_normalize is None:
        vec_normalize = model.get_vec_normalize_env()
    terms = _terms(model)
    edges = np.cumsum([math.prod(shape) for shape in terms.values()])

    def predict(obs: Rows, state: Rows) -> tuple[Rows, Rows]:
        parts = zip(terms.items(), np.split(obs, edges[:-1], axis=1), strict=True)
        by_key = {key: part.reshape(-1, *shape) for (key, shape), part in parts}
        readings = by_key.get(None, by_key)
        if vec_normalize is not None:
            readings = vec_normalize.normalize_obs(readings)
        return model.predict(readings, deterministic=True)[0].reshape(len(obs), -1), state

    spec = Spec(
        obs=tuple(
            name
            for key, shape in terms.items()
            if key is not None
            for name in numbered(key, math.prod(shape))
        ),
        low=tuple(model.action_space.low.ravel().tolist()),
        high=tuple(model.action_space.high.ravel().tolist()),
    )
    policy = load_policy(_trace(model, terms, vec_normalize)).with_spec(spec)
    check_export(policy, predict, [*probes(policy), *probes(policy, spread=10)])
    return policy


def _terms(model: Any) -> dict[str | None, tuple[int, ...]]:
    """Each observation key's shape. A plain Box has the one key None."""
    space = model.observation_space
    terms: dict[Any, Any] = dict(space.spaces) if isinstance(space, spaces.Dict) else {None: space}
    if not all(isinstance(part, spaces.Box) for part in (*terms.values(), model.action_space)):
        raise CrossgapError(
            f"The model reads {space} and acts in {model.action_space}. crossgap needs Box "
            "actions, and observations that are a Box or a Dict of Boxes."
        )
    if hasattr(model.policy, "lstm_actor"):
        raise CrossgapError(
            "from_sb3 does not take recurrent models. Export the actor with torch.onnx.export, "
            "as obs, h_in, c_in to actions, h_out, c_out, and give crossgap that file."
        )
    return {key: part.shape for key, part in terms.items()}


def _trace(model: Any, terms: dict[str | None, tuple[int, ...]], vec_normalize: Any) -> bytes:
    import torch

    widths = [math.prod(shape) for shape in terms.values()]

    def tensor(values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=model.device)

    low, high = model.action_space.low.ravel(), model.action_space.high.ravel()
    statistics = _statistics(vec_normalize, terms)

    class Actor(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.policy = model.policy

        def forward(self, obs: torch.Tensor) -> torch.Tensor:
            if statistics is not None:
                mean, deviation, limit = statistics
                # In two parts: a constant reading's tiny deviation magnifies the mean's rounding.
                rounded = mean.astype(np.float32)
                obs = (obs - tensor(rounded) - tensor(mean - rounded)) / tensor(deviation)
                obs = obs.maximum(tensor(-limit)).minimum(tensor(limit))
            parts = zip(terms.items(), obs.split(widths, dim=1), strict=True)
            by_key = {key: part.reshape(-1, *shape) for (key, shape), part in parts}
            action = self.policy._predict(by_key.get(None, by_key), deterministic=True)
            if self.policy.squash_output:
                return action * tensor((high - low) / 2) + tensor((high + low) / 2)
            return action

    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The newer exporter cannot trace the argument checks of torch.distributions.
        example = (tensor(np.zeros((1, sum(widths)))),)
        torch.onnx.export(Actor().eval(), example, file, opset_version=OPSET, dynamo=False)  # type: ignore[arg-type]
    return file.getvalue()


def _statistics(vec_normalize: Any, terms: dict[str | None, tuple[int, ...]]) -> np.ndarray | None:
    """Each reading's mean, standard deviation and clip. VecNormalize may skip some keys."""
    if vec_normalize is None or not vec_normalize.norm_obs:
        return None
    columns = []
    for key, shape in terms.items():
        running = vec_normalize.obs_rms if key is None else vec_normalize.obs_rms.get(key)
        values: Any = (0.0, 1.0, np.inf)
        if running is not None:
            deviation = np.sqrt(running.var + vec_normalize.epsilon)
            values = (running.mean, deviation, vec_normalize.clip_obs)
        columns.append([np.broadcast_to(value, shape).ravel() for value in values])
    return np.concatenate(columns, axis=1)
