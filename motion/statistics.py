"""Per-column statistics that normalise features."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import ClassVar, Self

import numpy as np

from ..core import FormatError, InputError, StrPath, atomic_path

MAX_FILE_BYTES = 2**20


@dataclass(frozen=True, eq=False)
class Statistics:
    """The mean [width] and standard deviation [width] of each column of features."""

    mean: np.ndarray
    std: np.ndarray

    epsilon: ClassVar[float] = 1e-5

    @classmethod
    def fit(cls, batches: Iterable[np.ndarray]) -> Self:
        """The statistics of all frames in `batches` [..., width], which are read one at a time.

        Raises `InputError` for no frames, mixed widths, NaN or infinity.
        """
        count, mean, squares = 0, np.zeros(()), np.zeros(())
        for batch in batches:
            rows = np.asarray(batch, np.float64).reshape(-1, batch.shape[-1])
            if mean.shape not in ((), rows.shape[1:]):
                raise InputError(f"Expected {mean.size} features a frame, not {rows.shape[1]}.")
            if not np.isfinite(rows).all():
                raise InputError("The features hold NaN or infinity.")
            if len(rows):
                shift, share = rows.mean(0) - mean, len(rows) / (count + len(rows))
                squares = squares + len(rows) * rows.var(0) + shift**2 * count * share
                count, mean = count + len(rows), mean + shift * share
        if count == 0:
            raise InputError("Statistics need at least one frame.")
        return cls(mean, np.sqrt(squares / count))

    @classmethod
    def load(cls, *folders: StrPath) -> Self:
        """Read `mean.npy` and `std.npy` from a folder, or concatenate those of several.

        Raises `FormatError` if one is missing, over `MAX_FILE_BYTES`, or not a vector of floats.
        """
        means = [_read_vector(Path(folder) / "mean.npy") for folder in folders]
        stds = [_read_vector(Path(folder) / "std.npy") for folder in folders]
        for folder, mean, std in zip(folders, means, stds, strict=True):
            if mean.shape != std.shape:
                raise FormatError(f"{folder} has {len(mean)} means but {len(std)} deviations.")
        return cls(np.concatenate(means), np.concatenate(stds))

    def save(self, folder: StrPath) -> None:
        """Write `mean.npy` and `std.npy` into a folder that is new or empty."""
        with atomic_path(folder) as partial:
            partial.mkdir()
            np.save(partial / "mean.npy", self.mean)
            np.save(partial / "std.npy", self.std)

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.mean)

    @property
    def scale(self) -> np.ndarray:
        """The divisor. It is never zero, although some columns never vary."""
        return np.sqrt(self.std**2 + self.epsilon)

    def __getitem__(self, columns: np.ndarray | slice) -> Self:
        return type(self)(self.mean[columns], self.std[columns])

    def normalize(self, features: np.ndarray) -> np.ndarray:
        """(x - mean) / scale, for features [..., width]."""
        return (features - self.mean) / self.scale

    def denormalize(self, features: np.ndarray) -> np.ndarray:
        """The inverse of `normalize`."""
        return features * self.scale + self.mean


def _read_vector(path: Path) -> np.ndarray:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is over {MAX_FILE_BYTES >> 20} MiB")
        # Mapped, so that a header that claims too much allocates nothing.
        vector = np.array(np.lib.format.open_memmap(path, mode="r"))
    except OSError as error:
        raise FormatError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise FormatError(f"{path} is not a vector of statistics ({error!s:.120}).") from error
    if vector.ndim != 1 or vector.dtype.kind != "f" or not np.isfinite(vector).all():
        raise FormatError(f"{path} must hold one row of finite floating-point numbers.")
    return vector
