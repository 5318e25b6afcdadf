"""Record broad simulator logs in Isaac Lab. NOT RUN: it needs Isaac Sim and a GPU.

In rsl_rl's play.py, set `env_cfg.observations.policy.enable_corruption = False` before the
environment is made, so that the logs hold clean readings. Then replace the loop with:

    record(env.unwrapped, "exported/policy.onnx", "sim_logs")

Afterwards: crossgap adapt --policy exported/policy.onnx --sim sim_logs --real ...
"""

import numpy as np
import onnxruntime
import torch

from crossgap.channels import Spec, numbered
from crossgap.runtime import Explorer, Recorder


def record(env, policy, folder, steps=200_000):
    """`env` is a ManagerBasedRLEnv with a few dozen environments, and `policy` has no memory."""
    terms = env.observation_manager.active_terms["policy"]
    shapes = env.observation_manager.group_obs_term_dim["policy"]
    widths = dict(zip(terms, (int(np.prod(shape)) for shape in shapes), strict=True))
    spec = Spec(
        obs=tuple(name for term, width in widths.items() for name in numbered(term, width)),
        act=numbered("action", env.action_manager.total_action_dim),
        dt=env.step_dt,
    )
    # These actions have no limits, so the explorer gets the range that such policies mostly use.
    reach = np.full(len(spec.act), 2.0)
    explorer = Explorer(-reach, reach, batch=env.num_envs, seed=0)
    session = onnxruntime.InferenceSession(policy)

    observations, _ = env.reset()
    with Recorder(folder, spec) as recorder, torch.inference_mode():
        for _ in range(steps // env.num_envs):
            obs = observations["policy"].cpu().numpy().copy()
            # The export's batch size is fixed at 1.
            wanted = np.vstack([session.run(["actions"], {"obs": row[None]})[0] for row in obs])
            applied = explorer(wanted)
            # A finished environment restarts within `step`, so the next reading opens an episode.
            observations, _, failed, timed_out, _ = env.step(
                torch.tensor(applied, device=env.device)
            )
            done = (failed | timed_out).cpu().numpy()
            recorder.record_batch(obs, applied, done)
            explorer.reset(done)
