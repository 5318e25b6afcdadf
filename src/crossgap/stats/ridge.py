"""Ridge regression that does not depend on the terms' units."""

import numpy as np
from jaxtyping import Float


def ridge(
    terms: Float[np.ndarray, "rows terms"], targets: Float[np.ndarray, "rows ..."], share: float
) -> Float[np.ndarray, "terms ..."]:
    """Each weight's penalty is `share` of its term's own sum of squares."""
    moments = terms.T @ terms
    moments += np.diag(share * np.diag(moments) + 1e-12)
    return np.linalg.solve(moments, terms.T @ targets)
