import numpy as np
import pytest

from crossgap.errors import CrossgapError
from crossgap.runtime import Explorer

LOW, HIGH = np.array([-1.0, 100.0]), np.array([1.0, 300.0])
MIDDLE, HALF = (HIGH + LOW) / 2, (HIGH - LOW) / 2


def applied(actions, **options):
    explorer = Explorer(LOW, HIGH, batch=actions.shape[1], **options)
    return np.array([explorer(action) for action in actions])


def test_strength_zero_changes_nothing_even_past_the_limits():
    actions = np.random.default_rng(0).normal(scale=500, size=(20, 8, 2))

    np.testing.assert_array_equal(applied(actions, strength=0), actions)


def test_episodes_range_from_nearly_clean_to_rough_within_the_limits():
    change = (applied(np.tile(MIDDLE, (300, 400, 1))) - MIDDLE) / HALF

    assert np.abs(change).max() <= 1
    size = np.sqrt((change**2).mean(axis=(0, 2)))
    assert 0.1 < (size < 0.05).mean() < 0.35
    assert (size > 0.3).mean() > 0.2
    assert (np.abs(change.mean(axis=0)) > 0.2).mean() > 0.1
    correlations = [np.corrcoef(run[1:], run[:-1])[0, 1] for run in change[:, :, 0].T]
    assert min(correlations) < 0.25 and max(correlations) > 0.9


def test_some_episodes_are_late_and_none_sees_the_episode_before():
    ramp = np.arange(12.0)[:, None, None] * np.ones((200, 1))
    explorer = Explorer([0], [0], batch=200)  # no range, so no noise

    delays = 11 - [explorer(action) for action in ramp][-1]
    explorer.reset(np.arange(200) < 100)
    after = explorer(np.full((200, 1), 12.0))

    assert set(delays.ravel()) == {0, 1, 2, 3, 4}
    assert (after[:100] == 12).all()
    np.testing.assert_array_equal(after[100:], 12 - delays[100:])


def test_a_seed_repeats():
    actions = np.tile(MIDDLE, (5, 3, 1))

    assert (applied(actions, seed=1) == applied(actions, seed=1)).all()
    assert (applied(actions, seed=1) != applied(actions, seed=2)).all()


@pytest.mark.parametrize(("low", "high"), [([-np.inf], [1]), ([0, 0], [1]), ([1], [0])])
def test_limits_that_give_no_range(low, high):
    with pytest.raises(CrossgapError, match="finite"):
        Explorer(low, high)
