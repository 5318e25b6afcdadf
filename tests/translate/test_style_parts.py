import jax
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from crossgap.learn.initial import new_dense
from crossgap.logs.episode import Episode
from crossgap.logs.windows import histories, sample_windows
from crossgap.policy.mlp import Dense
from crossgap.translate import stylise, vae
from crossgap.translate.pairing import cosine_similarity, partners
from crossgap.translate.style import PRESETS


def waves(rng, count):
    phases, sizes = rng.uniform(0, 6, (count, 1, 2)), rng.uniform(0.5, 2, (count, 1, 2))
    return (sizes * np.sin(np.arange(32)[:, None] / 5 + phases)).astype(np.float32)


@pytest.fixture(scope="module")
def trained():
    rng = np.random.default_rng(0)
    return vae.train_vae(waves(rng, 512), (16, 32, 64), 8, 300, rng)


@pytest.mark.parametrize("steps", [24, 25])
def test_convolutions_match_xlas_own(steps):
    rng = np.random.default_rng(0)
    kernel, x = new_dense(3 * 4, 6, rng), rng.standard_normal((2, steps, 4), np.float32)
    layout = ("NWC", "WIO", "NWC")
    expected = jax.lax.conv_general_dilated(
        x, kernel.weight.reshape(3, 4, 6), [2], [(1, 1)], dimension_numbers=layout
    )
    np.testing.assert_allclose(vae.convolve(kernel, x), expected, atol=1e-5)
    (adjoint,) = jax.vjp(lambda x: vae.convolve(kernel, x), x)[1](expected)
    transposed = vae.convolve_transposed(Dense(kernel.weight.T, np.zeros(12)), expected)
    np.testing.assert_allclose(transposed[:, :steps], adjoint, atol=1e-5)


def test_the_vae_learns_to_rebuild_unseen_windows(trained):
    unseen = waves(np.random.default_rng(1), 128)
    mean, _ = trained.encode(unseen)
    assert np.mean((trained.decode(mean, 32) - unseen) ** 2) < 0.15 * unseen.var()
    # Folding the normalisation into the kernels changes nothing.
    np.testing.assert_allclose(trained.encoder(unseen)(unseen), mean, atol=1e-3)


@pytest.mark.parametrize("shape", [(13, 40), (40, 13)])
def test_gram_loss_is_equation_11(shape):
    generated, style = np.random.default_rng(0).random((2, 3, *shape))
    steps, width = shape
    literal = [
        ((g.T @ g - s.T @ s) ** 2).sum() / (4 * width**2 * steps**2)
        for g, s in zip(generated, style, strict=True)
    ]
    np.testing.assert_allclose(stylise.gram_loss(generated, style), literal, rtol=1e-6)


def test_stylising_lowers_the_loss_and_moves_only_free_channels(trained):
    rng = np.random.default_rng(2)
    content = waves(rng, 40)
    style = content + np.float32([1, 0]) * rng.standard_normal(content.shape, np.float32)
    encoder, plan = trained.encoder(content), stylise.Optimisation(0.002, 60, 0.15, anneal=True)
    styled = stylise.stylise(encoder, content, style, plan, free=np.array([True, False]))
    before, after = (
        stylise.total_loss(x, encoder, content, encoder.features(style), 0.002)
        for x in (content, styled)
    )
    assert after.mean() < 0.4 * before.mean()
    assert np.diff(styled[..., 0]).std() > 2 * np.diff(content[..., 0]).std()
    np.testing.assert_array_equal(styled[..., 1], content[..., 1])


def test_pairs_are_the_nearest_by_cosine_and_can_be_spread_out():
    sim, real = np.random.default_rng(0).normal(1, 1, (2, 200, 30))
    similarity = cosine_similarity(sim, real)
    nearest = partners(similarity, spread_out=False)
    np.testing.assert_array_equal(nearest, cdist(sim, real, "cosine").argmin(axis=1))
    assert len(set(partners(similarity, spread_out=True))) > 1.2 * len(set(nearest))


def test_the_papers_preset_builds_table_1s_network():
    paper = PRESETS["paper"]
    network = vae.new_vae(paper.window, 11, paper.widths, paper.latent, np.random.default_rng(0))
    windows = np.zeros((2, paper.window, 11), np.float32)
    features, codes = jax.eval_shape(
        lambda x: (network.encoder(x).features(x), network.encoder(x)(x)), windows
    )
    assert [layer.shape[1:] for layer in features] == [(50, 128), (25, 256), (13, 512)]
    assert codes.shape == (2, 130)
    assert paper.optimisation == (0.02, 1000, 0.01, False)


def test_windows_stay_inside_episodes_and_cover_their_ends():
    episodes = [
        Episode(start + np.arange(length, dtype=np.float32)[:, None])
        for start, length in ((0, 50), (100, 5), (200, 30))
    ]
    windows = sample_windows(episodes, 10, 200, np.random.default_rng(0)).obs
    np.testing.assert_array_equal(np.diff(windows, axis=1), 1)
    assert set(windows.ravel()) == {*range(50), *range(200, 230)}
    np.testing.assert_array_equal(
        histories(episodes[1].obs[None, :3], 3), [[100, 100, 100], [101, 100, 100], [102, 101, 100]]
    )
