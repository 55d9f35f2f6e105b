"""Remake tests/expected with the independent renderer and converter in ../shared/judge. Needs Node.js.

python tools/make_expected.py [FOLDER]

It imports nothing of Splatelier's, so no mistake of ours can get into the files.
"""

import importlib
import json
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured
from plyfile import PlyData, PlyElement

ROOT = Path(__file__).resolve().parents[1]
JUDGE = ROOT.parent / "shared/judge"
COUNT = 32  # keeps the folder under 150 kB: a splat of degree 3 is 236 bytes in each PLY
WIDTH, HEIGHT = 40, 56  # unequal, to tell x from y; upright, since the oracle's field of view spans the longer side
# From opposite sides and along no axis, so that every harmonic counts, and the odd ones with both signs.
VIEWS = [
    {"eye": [1.6, -1.1, -2.0], "target": [0.1, 0.0, 0.0], "up": [0, -1, 0], "fov": 45},
    {"eye": [-1.2, 1.9, 1.5], "target": [0.0, 0.1, 0.0], "up": [0.3, 0, 1], "fov": 50},
]
# What splat-transform writes, and its options.
WRITTEN = {
    "scene.compressed.ply": [],
    "scene.v3.spz": ["--spz-version", "3"],
    "scene.v4.spz": ["--spz-version", "4"],
    "scene.sog": ["--gpu", "cpu"],
    "scene.glb": [],
}


def write_scene(path: Path) -> None:
    """Long, turned, overlapping Gaussians of degree 3, within the range that every format holds."""
    random = np.random.default_rng(0)
    quats = random.normal(size=(COUNT, 4))
    groups = {
        "f_dc": random.uniform(-1.5, 1.5, (COUNT, 3)),
        "f_rest": random.uniform(-0.3, 0.3, (COUNT, 45)),
        "scale": np.log(random.permuted(random.uniform(0.7, 1.3, (COUNT, 3)) * (0.04, 0.1, 0.22), axis=1)),
        "rot": quats / np.linalg.norm(quats, axis=1, keepdims=True),
    }
    names = [*"xyz", "opacity", *(f"{name}_{i}" for name, values in groups.items() for i in range(values.shape[1]))]
    table = np.hstack([random.uniform(-0.6, 0.6, (COUNT, 3)), random.uniform(-1, 3, (COUNT, 1)), *groups.values()])
    PlyData([PlyElement.describe(unstructured_to_structured(table.astype("<f4"), names=names), "vertex")]).write(path)


def splat_bytes(means: np.ndarray, scales: np.ndarray, quats: np.ndarray, rgba: np.ndarray) -> bytes:
    rows = np.zeros(COUNT, [("mean", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("quat", "u1", 4)])
    rows["mean"], rows["scale"], rows["rgba"] = means, scales, rgba
    rows["quat"] = np.rint(128 * quats + 128).clip(0, 255)
    return rows.tobytes()


def ksplat_bytes(means: np.ndarray, scales: np.ndarray, quats: np.ndarray, rgba: np.ndarray, sh: np.ndarray) -> bytes:
    """Compression level 2 and degree 2, in one full bucket. `sh` is (n, coefficients, 3), from the base colour on."""
    side, half, centre = 2.0, 32767, np.array([0.1, -0.2, 0.3], "<f4")
    bands = np.hstack([sh[:, band].transpose(0, 2, 1).reshape(COUNT, -1) for band in (slice(1, 4), slice(4, 9))])
    rows = np.zeros(COUNT, [("mean", "<u2", 3), ("shape", "<f2", 7), ("rgba", "u1", 4), ("sh", "u1", 24)])
    rows["mean"], rows["shape"] = np.rint((means - centre) / (side / 2) * half + half), np.hstack([scales, quats])
    rows["rgba"], rows["sh"] = rgba, np.rint((bands + 1.5) / 3 * 255)  # the format's default range is ±1.5
    main = struct.pack("<BB2xIIIIH", 0, 1, 1, 1, COUNT, COUNT, 2).ljust(4096, b"\0")
    section = struct.pack("<IIIIfH2xI4xIIH", COUNT, COUNT, COUNT, 1, side, 12, half, 1, 0, 2).ljust(1024, b"\0")
    return main + section + centre.tobytes() + rows.tobytes()


def convert(source: Path, target: Path, *options: str) -> None:
    subprocess.run([JUDGE / "plain_ply", *options, source, target], check=True)


def main(folder: Path) -> None:
    sys.path.append(str(JUDGE))
    oracle = importlib.import_module("oracle")
    write_scene(folder / "scene.ply")
    scene = oracle.read(folder / "scene.ply")

    pictures = [np.dstack(oracle.render(scene, view, HEIGHT, (WIDTH, HEIGHT))) for view in VIEWS]
    np.savez_compressed(folder / "pictures.npz", rgba=np.array(pictures, "<f2"), views=json.dumps(VIEWS))

    for name, options in WRITTEN.items():
        convert(folder / "scene.ply", folder / name, *options)
    rgba = np.rint(255 * np.column_stack([0.5 + oracle.SH_0 * scene.sh[:, 0], scene.opacity]))
    (folder / "scene.splat").write_bytes(splat_bytes(scene.means, scene.scales, scene.quats, rgba))
    (folder / "scene.ksplat").write_bytes(ksplat_bytes(scene.means, scene.scales, scene.quats, rgba, scene.sh))

    (folder / "decoded").mkdir(exist_ok=True)
    for name in sorted({*WRITTEN, "scene.splat", "scene.ksplat"} - {"scene.glb"}):  # it cannot read glTF
        convert(folder / name, folder / f"decoded/{name}.ply")


if __name__ == "__main__":
    if not JUDGE.is_dir():
        sys.exit(f"The independent programs are not in {JUDGE}")
    (target := Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "tests/expected").mkdir(exist_ok=True)
    main(target)
