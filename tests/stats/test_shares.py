import numpy as np
import scipy.optimize

from crossgap.stats.shares import Shares


def test_every_solution_is_the_minimum_whatever_came_before():
    rng = np.random.default_rng(0)
    table, costs = rng.normal(size=(30, 12)), rng.random(12) / 5
    table /= np.linalg.norm(table, axis=0)
    shares = Shares(3 * table, costs)
    for observed in [*rng.normal(size=(5, 30)), np.zeros(30), rng.normal(size=30)]:

        def loss(x, observed=observed):
            return (((table @ x - observed) ** 2).sum() + 1e-4 * x @ x) / 2 + costs @ x

        best = scipy.optimize.minimize(loss, np.zeros(12), bounds=[(0, None)] * 12, tol=1e-14)
        np.testing.assert_allclose(3 * shares(observed), best.x, atol=1e-5)
