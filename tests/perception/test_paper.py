import jax
import numpy as np
import pytest

from crossgap.perception import paper, search
from crossgap.perception.paper import Architecture

NAMES = ("a_deg", "b_deg")


def dots(count=256):
    rng = np.random.default_rng(0)
    places, images = rng.integers(0, 45, (count, 2)), np.zeros((count, 60, 80, 3), np.uint8)
    for image, (row, column) in zip(images, places, strict=True):
        image[row : row + 15, column : column + 15] = 255
    return images, 4.0 * places


def test_training_follows_pytorchs_adam_with_weight_decay():
    torch = pytest.importorskip("torch")
    nn, architecture, (images, targets) = torch.nn, Architecture(4, 6, 16, 8, 20), dots(32)
    units = paper.units_of(NAMES, targets)
    start = paper.new_network(architecture, images, units, np.random.default_rng(0))
    theirs = nn.Sequential(
        *(nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(3, 4, 3, 2), nn.ReLU()),
        *(nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(4, 6, 3, 2), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(1800, 16), nn.Tanh(), nn.Linear(16, 8), nn.Tanh(), nn.Linear(8, 2)),
    )
    for parameter, ours in zip(theirs.parameters(), jax.tree.leaves(start), strict=False):
        ours = np.array(ours)
        shaped = (
            ours.reshape(3, 3, -1, ours.shape[1]).transpose(3, 2, 0, 1)
            if parameter.ndim == 4
            else ours.T
        )
        parameter.data = torch.tensor(shaped.copy())
    adam = torch.optim.Adam(theirs.parameters(), 0.001, weight_decay=0.001)
    inputs = torch.tensor((images - images.mean(axis=0)) / 2).float().permute(0, 3, 1, 2)
    for _ in range(20):
        adam.zero_grad()
        nn.functional.mse_loss(theirs(inputs), torch.tensor(targets / 360).float()).backward()
        adam.step()
    ours = paper.trained_network(
        architecture, images, targets, units, np.arange(32), np.random.default_rng(0)
    )
    found = paper.predictions(ours, images)
    assert found == pytest.approx(360 * theirs(inputs).detach().numpy(), abs=0.2)
    assert np.abs(found - paper.predictions(start, images)).mean() > 20


def test_it_learns_where_a_square_is():
    images, targets = dots()
    (taught, tested), units = paper.folds(len(images), 4)[0], paper.units_of(NAMES, targets)
    network = paper.trained_network(
        Architecture(8, 8, 32, 32, 50), images, targets, units, taught, np.random.default_rng(0)
    )
    assert not set(taught) & set(tested)
    assert (
        np.abs(paper.predictions(network, images[tested]) - targets[tested]).mean()
        < 0.2 * targets.std()
    )


def test_the_search_prunes_homes_in_and_resumes(tmp_path, monkeypatch):
    calls = []

    def loss(load, names, architecture, fold, folds, seed, folder):
        if len(calls) == stop:
            raise KeyboardInterrupt
        calls.append((architecture, fold))
        return float(np.sum((np.log2(architecture[:4]) - (6, 4, 9, 6)) ** 2) + 0.01 * fold)

    monkeypatch.setattr(search, "_fold_loss", loss)
    monkeypatch.setattr("crossgap.work.parallel._cores", lambda: [0])
    stop = None
    whole, spent = search.search(None, NAMES, tmp_path / "whole", 48, 3, 0), calls[:]
    calls[:], stop = [], 40
    with pytest.raises(KeyboardInterrupt):
        search.search(None, NAMES, tmp_path / "stopped", 48, 3, 0)
    stop = None
    assert search.search(None, NAMES, tmp_path / "stopped", 48, 3, 0) == whole and calls == spent
    assert sum(one.pruned for one in whole) > 5 and all(
        len(one.losses) == (1 if one.pruned else 3) for one in whole
    )
    assert np.mean([one.loss for one in whole[-16:]]) < 0.5 * np.mean(
        [one.loss for one in whole[:8]]
    )
    sizes = np.array([one.architecture for one in whole])
    assert (sizes >= (8, 8, 64, 64, 10)).all() and (sizes <= (128, 64, 512, 512, 120)).all()
