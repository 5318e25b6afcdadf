import numpy as np
from scipy import stats

from crossgap.stats.intervals import mean_interval


def test_mean_interval_matches_scipy():
    values = np.random.default_rng(0).exponential(size=7)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    np.testing.assert_allclose(mean_interval(values), [values.mean(), *expected])
