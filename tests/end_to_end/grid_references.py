"""The masses on a grid by SciPy and NumPy alone, for the tests and benchmarks of propagators."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import integrate, sparse, special
from scipy.sparse.linalg import expm_multiply

Array = NDArray[np.float64]


def generator_of(energy: Array, spacings: Sequence[float]) -> sparse.csr_matrix:
    """Scharfetter-Gummel rates between reflecting walls, with beta = 1."""
    index = np.arange(energy.size).reshape(energy.shape)
    jumps = sparse.csr_matrix((energy.size, energy.size))
    for k, spacing in enumerate(spacings):
        low, high = np.delete(index, -1, k).ravel(), np.delete(index, 0, k).ravel()
        for source, sink in ((low, high), (high, low)):
            rates = 1 / special.exprel(energy.flat[sink] - energy.flat[source]) / spacing**2
            jumps += sparse.csr_matrix((rates, (sink, source)), shape=jumps.shape)
    return (jumps - sparse.diags(np.asarray(jumps.sum(axis=0)).ravel())).tocsr()


def bent_well(x0: Array, x1: Array, start: Array) -> Array:
    """The masses at time 2 in the examples whose potential is x0^2/2 + (x1 - x0^2/4)^2."""
    x, y = np.meshgrid(x0, x1, indexing="ij")
    generator = generator_of(x**2 / 2 + (y - x**2 / 4) ** 2, (10 / 48, 11 / 52))
    return expm_multiply(2 * generator, start.ravel()).reshape(start.shape)


def shaken_trap(centres: Array, start: Array, end: float, tolerance: float = 1e-12) -> Array:
    """The masses under the drift 2 sin(3 t) - x and unit diffusion, by Runge-Kutta steps."""
    spacing = centres[1] - centres[0]
    faces = centres[:-1] + spacing / 2

    def change(time: float, mass: Array) -> Array:
        falls = (2 * np.sin(3 * time) - faces) * spacing
        flux = mass[:-1] / special.exprel(-falls) - mass[1:] / special.exprel(falls)
        return -np.diff(flux, prepend=0, append=0) / spacing**2

    return integrate.solve_ivp(
        change, (0, end), start, "DOP853", [end], rtol=tolerance, atol=tolerance / 1000
    ).y[:, -1]


def crossing_error(centres: Array, masses: Array, beta: float, end: float) -> tuple[float, float]:
    """For V = (x0^2 - 1)^2 plus terms in other axes: the L1 error of the marginal of x0 in the last
    of some snapshots, and the share of the slowest mode that is left by then.

    The first axis moves alone, and soon only its slowest mode is left. That is found by iterating
    the inverse of the generator, which on a line is two sums.
    """
    energy = beta * (centres**2 - 1) ** 2
    steady = np.exp(-energy) / np.exp(-energy).sum()
    spacing = centres[1] - centres[0]
    conductance = steady[:-1] / special.exprel(np.diff(energy)) / beta / spacing**2
    mode = np.sign(centres)
    half = centres.size // 2
    for _ in range(4):
        # The mode is odd, so each flux is summed from the nearer wall and keeps its digits.
        weighted = steady * mode
        flux = np.append(-np.cumsum(weighted[:half]), np.cumsum(weighted[:half:-1])[::-1])
        image = np.cumsum(np.append(0, flux / conductance))
        image -= steady @ image
        rate, mode = mode[-1] / image[-1], image / image[-1]
    first, last = (masses[i].reshape(centres.size, -1).sum(axis=1) for i in (0, -1))
    left = first @ mode / (steady @ mode**2) * np.exp(-rate * end)
    return float(np.abs(last - steady * (1 + left * mode)).sum()), float(left)
