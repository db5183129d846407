"""A large kernel over a small map as a product of spectra: an eighth of the work for the paper's 11×11."""

from typing import Any

import numpy as np
from keras import ops


def spectral_convolution(features: Any, kernel: Any) -> Any:
    """B×S×S×C features under a K×K×C×F kernel, as `Conv2D` gives them at stride 1 with `same` padding."""
    _, size, _, channels = features.shape
    side, filters = kernel.shape[0], kernel.shape[-1]
    of_features, of_kernel, inverse = _transforms(size, side)
    frequencies, places = of_features.shape

    def transformed(matrix: np.ndarray, values: Any) -> Any:
        return ops.cast(matrix.astype(np.float32), features.dtype) @ values

    features = ops.transpose(ops.reshape(features, (-1, places, channels)), (1, 0, 2))
    # Real and imaginary parts lie side by side in the batch, so that every product is real.
    parts = np.stack([of_features.real, of_features.imag], axis=1).reshape(-1, places)
    spectra = ops.reshape(
        transformed(parts, ops.reshape(features, (places, -1))), (frequencies, -1, channels)
    )
    result = 0
    for part, back in ((of_kernel.real, inverse), (of_kernel.imag, 1j * inverse)):
        weights = transformed(part, ops.reshape(kernel, (side * side, -1)))
        products = spectra @ ops.reshape(weights, (frequencies, channels, filters))
        real_part = np.stack([back.real, -back.imag], axis=2).reshape(places, -1)
        result += transformed(real_part, ops.reshape(products, (2 * frequencies, -1)))
    result = ops.transpose(ops.reshape(result, (places, -1, filters)), (1, 0, 2))
    return ops.reshape(result, (-1, size, size, filters))


def _transforms(size: int, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Real 2-D Fourier transforms of a map and of a kernel, and the inverse for a map, as matrices."""
    # With this period, what wraps around falls on padding.
    period = size + side // 2
    rows, columns = np.arange(period), np.arange(period // 2 + 1)

    def forward(positions: np.ndarray) -> np.ndarray:
        return np.kron(
            *(np.exp(-2j * np.pi * np.outer(axis, positions) / period) for axis in (rows, columns))
        )

    of_map = forward(np.arange(size)) / period
    # The other columns stand for their mirror images too.
    counts = np.tile(np.where(2 * columns % period, 2, 1), period)
    return of_map, forward((side - 1) // 2 - np.arange(side)), of_map.conj().T * counts
