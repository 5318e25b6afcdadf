"""Non-negative least squares with a linear cost, solved for many similar right-hand sides."""

import numpy as np
import scipy.linalg
import scipy.optimize
from jaxtyping import Float


class Shares:
    """Each solution starts from the sources that the last one used, which is far quicker."""

    def __init__(
        self, table: Float[np.ndarray, "figures sources"], costs: Float[np.ndarray, " sources"]
    ) -> None:
        self._norms = np.linalg.norm(table, axis=0) + 1e-30
        self._scaled, self._costs = table / self._norms, costs
        self._moments = self._scaled.T @ self._scaled + 1e-4 * np.eye(len(costs))
        self._used = np.ones(len(costs), bool)

    def __call__(self, observed: Float[np.ndarray, " figures"]) -> Float[np.ndarray, " sources"]:
        pull = self._scaled.T @ observed - self._costs
        tried, shares = self._used, np.zeros(len(pull))
        while True:
            if count := int(tried.sum()):
                root = np.linalg.cholesky(self._moments[np.ix_(tried, tried)])
                target = scipy.linalg.solve_triangular(root, pull[tried], lower=True)
                shares[tried] = scipy.optimize.nnls(root.T, target, maxiter=50 * count)[0]
            if not (wanted := ~tried & (pull > self._moments @ shares)).any():
                self._used = shares > 0
                return shares / self._norms
            tried = tried | wanted
