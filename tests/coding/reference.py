"""The coders' definitions, in plain double-precision NumPy."""

import numpy as np


def unit_rows(rng, n, d, shared=0.0):
    """Unit-length float32 rows; `shared` adds a common direction, which makes them correlated."""
    rows = rng.normal(size=(n, d)) + shared
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def spatial_weights(patch_positions, atom_positions, floor=0.0):
    offsets = np.float64(patch_positions)[:, None] - atom_positions
    return floor + np.linalg.norm(offsets, axis=2)


def violation(X, atoms, alpha, codes, weights=1.0, positive=False):
    """Each row's largest breach of the lasso's optimality conditions, over max|x·atomsᵀ|."""
    X, atoms, codes = (np.asarray(v, np.float64) for v in (X, atoms, codes))
    gradient, penalty = (X - codes @ atoms) @ atoms.T, alpha * np.asarray(weights, np.float64)
    pull = gradient if positive else np.abs(gradient)
    breach = np.where(codes == 0, pull - penalty, np.abs(gradient - np.sign(codes) * penalty))
    return breach.max(axis=1, initial=0) / np.abs(X @ atoms.T).max(axis=1, initial=1e-300)


def soft(u, threshold):
    return np.sign(u) * np.maximum(np.abs(u) - threshold, 0)


def saco1(X, atoms, alpha, weights=1.0):
    return soft(X @ np.linalg.pinv(np.float64(atoms), rcond=1e-4), alpha * weights)


def saco2(X, atoms, alpha, weights=1.0, ridge=0.1):
    atoms = np.float64(atoms)
    gram, cut = atoms @ atoms.T, (1e-4 * np.linalg.norm(atoms, 2)) ** 2
    fits = []
    for x, w in zip(X, np.broadcast_to(weights, (len(X), len(atoms))), strict=True):
        values, vectors = np.linalg.eigh(gram + ridge * np.diag(np.float64(w) ** 2))
        kept = vectors[:, values > cut]
        fits.append(kept @ (kept.T @ atoms @ x / values[values > cut]))
    return soft(np.array(fits), alpha)
