"""Controller.step against a bare ONNX Runtime call. The target is at most 1.5 times as long.

python benchmarks/runtime_step.py
"""

import tempfile
import time
import timeit
from pathlib import Path

import jax.numpy as jnp
import numpy as np

from crossgap.channels import Spec, numbered
from crossgap.learn.initial import new_mlp
from crossgap.policy.export import export
from crossgap.runtime import Controller
from crossgap.runtime.session import open_session

# Name: the layers' widths, and how many earlier readings the policy remembers.
POLICIES = {
    "small": ([3, 64, 64, 1], 0),
    "small, with memory": ([3, 64, 64, 1], 7),
    "Go1-sized": ([48, 512, 256, 128, 12], 0),
    "Go1-sized, with memory": ([48, 512, 256, 128, 12], 7),
}


def build(widths, remembered):
    width, *later = widths
    mlp = new_mlp([width * (remembered + 1), *later], np.random.default_rng(0))

    def with_memory(obs, state):
        window = jnp.concatenate([obs, state], axis=1)
        return mlp(window), window[:, :-width]

    policy = export(with_memory if remembered else mlp, width, width * remembered)
    return policy.with_spec(Spec(obs=numbered("a", width // 3) + numbered("b", 2 * width // 3)))


def microseconds(calls, repeats=30, number=500):
    """The best CPU time of each call. They take turns, so that a busy spell slows them alike."""
    timers = [timeit.Timer(call, timer=time.process_time) for call in calls]
    seconds = [[timer.timeit(number) for timer in timers] for _ in range(repeats)]
    return np.min(seconds, axis=0) / number * 1e6


def measure(policy, path):
    policy.save(path)
    session, controller = open_session(str(path)), Controller(path)
    obs = np.random.default_rng(0).normal(size=policy.obs_width)
    terms = dict(zip("ab", np.split(obs, [len(obs) // 3]), strict=True))
    feeds = {"obs": obs[None].astype(np.float32)}
    if policy.state_width:
        feeds["state"] = policy.initial_state(1)
    outputs = [tensor.name for tensor in session.get_outputs()]
    return microseconds(
        [
            lambda: session.run(outputs, feeds),
            lambda: controller.step(obs),
            lambda: controller.step(terms),
        ]
    )


def rows():
    with tempfile.TemporaryDirectory() as folder:
        policy = build(*POLICIES["Go1-sized, with memory"])
        bare, step, _ = measure(policy, Path(folder) / "policy.onnx") / 1e6
    yield dict(name="runtime_step", ours_s=step, peer="ONNX Runtime", peer_s=bare)


if __name__ == "__main__":
    print(f"{'policy':24}{'bare':>9}{'step(array)':>19}{'step(dict)':>19}")
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in POLICIES.items():
            bare, *steps = measure(build(*shape), Path(folder) / "policy.onnx")
            cells = "".join(f"{step:8.1f} us ({step / bare:.2f}x)" for step in steps)
            print(f"{name:24}{bare:6.1f} us{cells}")
