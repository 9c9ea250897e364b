"""Section 3.4 of the 2017 report: a linear SVM on features that are scaled to a unit range."""

import numpy as np

from earmark.learners.learner import Arrays

TOLERANCE = 1e-4  # the share of the loss that a step must still gain


def fit_svm(features: np.ndarray, labels: np.ndarray, *, c: float) -> Arrays:
    """Its weights and bias, with the scaling folded in.

    The problem is that of scikit-learn's `LinearSVC`, with classes that weigh alike. Solving it for
    all of them at once makes each step two matrix products.
    """
    from scipy.optimize import minimize

    # Centring moves only the bias, and the solver converges many times sooner.
    centre, span = features.mean(axis=0), np.ptp(features, axis=0)
    span = np.maximum(span, 0.01 * span.mean() + 1e-9)
    rows = np.c_[(features - centre) / span, np.ones(len(labels), np.float32)]
    sizes = np.bincount(labels)
    signs = np.where(labels == np.arange(len(sizes))[:, None], 1, -1).astype(np.float32)
    costs = (c * sizes.mean() / sizes[labels]).astype(np.float32)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signs * (flat.astype(np.float32).reshape(len(sizes), -1) @ rows.T)
        pulls = costs * (shortfalls := np.maximum(1 - margins, 0))
        gradient = flat - 2 * (signs * pulls @ rows).ravel()
        return flat @ flat / 2 + np.vdot(pulls, shortfalls), gradient

    start, options = np.zeros(len(sizes) * rows.shape[1]), {"ftol": TOLERANCE, "maxcor": 5}
    solved = minimize(loss, start, method="L-BFGS-B", jac=True, options=options).x
    *unscaled, bias = solved.reshape(len(sizes), -1).T
    weights = np.array(unscaled) / span[:, None]
    return {"svm_weights": weights.astype("f4"), "svm_bias": (bias - centre @ weights).astype("f4")}
