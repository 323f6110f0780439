"""Build the 70,000-sample, three-view Fashion-MNIST benchmark input.

Usage: apt-get install dataset-fashion-mnist && python -m benchmarks.make_fashion DIR

Writes pixels.npy (784 columns), gradients.npy (441), texture.npy (256), all float32,
and labels.npy. Images and labels: Zalando Research (Xiao, Rasul and Vollgraf, 2017), MIT.
"""

import gzip
import sys
from pathlib import Path

import numpy as np

SOURCE = Path("/usr/share/datasets/fashion-mnist")


def read(kind: str, header: int) -> np.ndarray:
    files = (SOURCE / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
    return np.concatenate(
        [np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8, offset=header) for f in files]
    )


def cell_histograms(codes: np.ndarray, weights: np.ndarray, bins: int, cell: int) -> np.ndarray:
    """Square-rooted histograms of `codes` over square cells of each image."""
    side = 28 // cell
    blocks = (
        ((codes == b) * weights).reshape(-1, side, cell, side, cell).sum((2, 4))
        for b in range(bins)
    )
    return np.sqrt(np.stack(list(blocks), -1).reshape(len(codes), -1), dtype=np.float32)


def gradients(images: np.ndarray) -> np.ndarray:
    dy, dx = np.gradient(images, axis=(1, 2))
    direction = (np.arctan2(dy, dx) % np.pi / np.pi * 9).astype(np.uint8) % 9
    return cell_histograms(direction, np.hypot(dx, dy), bins=9, cell=4)


def texture(images: np.ndarray) -> np.ndarray:
    shifts = ((1, 1), (-1, 1), (1, 2), (-1, 2))
    codes = sum(
        (np.roll(images, step, axis) > images).astype(np.uint8) << bit
        for bit, (step, axis) in enumerate(shifts)
    )
    return cell_histograms(codes, np.float32(1), bins=16, cell=7)


def main(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    images = read("images-idx3", 16).reshape(-1, 28, 28).astype(np.float32) / 255
    np.save(out / "pixels.npy", images.reshape(len(images), -1))
    np.save(out / "gradients.npy", gradients(images))
    np.save(out / "texture.npy", texture(images))
    np.save(out / "labels.npy", read("labels-idx1", 8))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
