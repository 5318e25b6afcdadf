"""Style transfer of 256 windows, optimised and feed-forward, against a literal PyTorch version.

    python benchmarks/style_speed.py [--iterations 1000]

Both sides get the same encoder at the size of the paper's Table 1, the same pairs of simulator and
rig windows, the same loss, and all cores.
"""

import argparse
import time

import numpy as np
import psutil
import torch

import crossgap
from crossgap.logs.windows import sample_windows
from crossgap.studies.demo import RIG, SIMULATOR
from crossgap.translate.feed_forward import train_feed_forward
from crossgap.translate.pairing import cosine_similarity, nearest
from crossgap.translate.style import PRESETS
from crossgap.translate.stylise import Objective, stylise
from crossgap.translate.vae import KERNEL, STRIDE, train_vae

PAPER, TUNED = PRESETS["paper"], PRESETS["tuned"]
WINDOWS = 256
STEP_COUNTS = (40, 60, 80, 100, 130, 160, 200, 300)


def torch_blocks(encoder):
    """Conv1d, BatchNorm1d and ReLU. The encoder's trained statistics are already in its kernels."""
    blocks = []
    for kernel in encoder.kernels:
        weight = torch.tensor(np.asarray(kernel.weight)).reshape(KERNEL, -1, len(kernel.bias))
        convolution = torch.nn.Conv1d(weight.shape[1], weight.shape[2], KERNEL, STRIDE, padding=1)
        convolution.weight.data = weight.permute(2, 1, 0).contiguous()
        convolution.bias.data = torch.tensor(np.asarray(kernel.bias))
        norm = torch.nn.BatchNorm1d(weight.shape[2], eps=1e-12)
        blocks.append(torch.nn.Sequential(convolution, norm, torch.nn.ReLU(inplace=True)))
    return torch.nn.ModuleList(blocks).eval().requires_grad_(False)


def channels_first(windows):
    return torch.tensor(windows).mT.contiguous()


def literal_loss(encoder, content, style, content_weight):
    """Equations 9 to 12 as written, summed over windows. The style's Gram matrices are cached."""
    blocks, content = torch_blocks(encoder), channels_first(content)

    def grams(x):
        for block in blocks:
            x = block(x)
            yield x @ x.mT, x.shape[1] * x.shape[2]

    targets = [gram for gram, _ in grams(channels_first(style))]

    def loss(x):
        total = content_weight * ((x - content) ** 2).sum() / (2 * x.shape[1])
        for (gram, size), target in zip(grams(x), targets, strict=True):
            total = total + torch.nn.functional.mse_loss(gram, target, reduction="sum") / (
                4 * size**2
            )
        return total

    return loss


def literal_optimise(loss, content, steps, rate):
    x = channels_first(content).requires_grad_()
    optimiser = torch.optim.Adam([x], lr=rate)
    for _ in range(steps):
        optimiser.zero_grad()
        loss(x).backward()
        optimiser.step()
    return x.detach()


def paired_windows(rng):
    logs = [crossgap.collect(env=env, episodes=64, explore=2).episodes for env in (SIMULATOR, RIG)]
    sim, real = (sample_windows(side, PAPER.window, 1024, rng).obs for side in logs)
    pooled = np.concatenate([sim, real])
    sim, real = (
        (side - pooled.mean(axis=(0, 1))) / pooled.std(axis=(0, 1)) for side in (sim, real)
    )
    encoder = train_vae(sim, PAPER.size._replace(steps=200), rng).encoder(sim[:512])
    style = real[nearest(cosine_similarity(encoder.codes(sim), encoder.codes(real)))]
    return encoder, sim, style - style.mean(axis=1, keepdims=True) + sim.mean(axis=1, keepdims=True)


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def rows(iterations=PAPER.optimisation.steps):
    torch.set_num_threads(psutil.cpu_count())
    rng = np.random.default_rng(0)
    encoder, *pairs = paired_windows(rng)
    content, style = (side[:WINDOWS] for side in pairs)
    free = np.ones(content.shape[2], bool)
    objective = Objective(encoder, np.array(PAPER.content_weight, np.float32), free)
    loss = literal_loss(encoder, content, style, PAPER.content_weight)
    literal_optimise(loss, content, 2, PAPER.optimisation.rate)
    last, literal_s = timed(literal_optimise, loss, content, iterations, PAPER.optimisation.rate)
    goal, step_s = float(loss(last)) / WINDOWS, literal_s / iterations
    print(
        f"PyTorch: {iterations} steps in {literal_s:.1f} s, {step_s * 1e3:.0f} ms each; "
        f"loss from {loss(channels_first(content)) / WINDOWS:.4f} to {goal:.4f}"
    )

    network, training_s = timed(train_feed_forward, objective, *(s[WINDOWS:] for s in pairs), rng)
    passes = [timed(lambda: np.asarray(network(content, style))) for _ in range(21)]
    pass_s = np.median([seconds for _, seconds in passes])
    print(
        f"Feed-forward, on windows that it has not seen: {pass_s * 1e3:.1f} ms, "
        f"{literal_s / pass_s:,.0f}x; loss {loss(channels_first(passes[0][0])) / WINDOWS:.4f}. "
        f"Training it took {training_s:.1f} s."
    )

    yield dict(name="translator", ours_s=pass_s, peer="PyTorch", peer_s=literal_s)
    for steps in STEP_COUNTS:
        job = objective, content, style, TUNED.optimisation._replace(steps=steps)
        cold_s = timed(stylise, *job)[1]
        (styled, _), warm_s = timed(stylise, *job)
        reached = float(loss(channels_first(styled))) / WINDOWS  # by PyTorch's own measure
        print(
            f"crossgap: {steps} steps in {warm_s:.2f} s ({cold_s:.2f} s with compiling), "
            f"{warm_s / steps * 1e3:.1f} ms each; loss {reached:.4f}"
        )
        if reached <= 1.05 * goal:
            print(
                f"Per step: {step_s * steps / warm_s:.1f}x. To a loss within 5%: "
                f"{literal_s / warm_s:.0f}x, or {literal_s / cold_s:.0f}x with compiling."
            )
            peer = dict(peer="PyTorch", compile_s=max(cold_s - warm_s, 0))
            yield dict(name="style_step", ours_s=warm_s / steps, peer_s=step_s, **peer)
            yield dict(name="style_to_loss", ours_s=warm_s, peer_s=literal_s, **peer)
            return
    print("crossgap did not come within 5% of that loss.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--iterations", type=int, default=PAPER.optimisation.steps)
    list(rows(parser.parse_args().iterations))
