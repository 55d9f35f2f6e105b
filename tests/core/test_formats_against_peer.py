"""splat-transform, run by the judge's `plain_ply`, is the independent reader and writer."""

import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import assert_same, random_splats

from splatelier.core.formats import read_splats, write_splats

ROOT = Path(__file__).resolve().parents[2]
REAL = [
    *("scenes/potted_plant.splat", "scenes/guitar.compressed.ply", "scenes/burger.spz", "scenes/narcissus.sog"),
    *(
        "formats/leica_brush.ply",
        "formats/leica_brush.sog",
        "formats/logo_sog_v1/meta.json",
        "formats/playcanvas_test.ply",
    ),
    *("formats/train_3points.spz", "formats/st_minimal-v4.spz", "formats/st_minimal.ksplat"),
]


def tolerance(name):
    """It centres a .splat quaternion's bytes on 127.5, where the format's own writer uses 128."""
    return 2e-3 if name.endswith(".splat") else 1e-4


@pytest.fixture
def peer(shared, tmp_path):
    def convert(path, name="peer.ply"):
        subprocess.run([shared / "judge/plain_ply", path, tmp_path / name], check=True)
        return read_splats(tmp_path / name)

    return convert


@pytest.mark.parametrize("name", REAL)
def test_we_read_real_files_as_it_does(name, data, peer):
    assert_same(read_splats(data / name), peer(data / name), tolerance(name))


@pytest.mark.filterwarnings("ignore::splatelier.core.errors.Note")
@pytest.mark.parametrize("suffix", [".ply", ".compressed.ply", ".splat", ".spz", ".sog"])
def test_it_reads_what_we_write(suffix, peer, tmp_path):
    write_splats(random_splats(700, degree=3), tmp_path / f"ours{suffix}")
    assert_same(peer(tmp_path / f"ours{suffix}"), read_splats(tmp_path / f"ours{suffix}"), tolerance(suffix))


def test_we_read_its_glb(peer, tmp_path):
    write_splats(splats := random_splats(degree=3), tmp_path / "ours.ply")
    assert_same(peer(tmp_path / "ours.ply", "peer.glb"), splats)


@pytest.mark.parametrize("level", [1, 2])
def test_quantized_ksplat_with_buckets(level, peer, tmp_path):
    random = np.random.default_rng(0)
    rows = np.zeros(
        11, [("mean", "<u2", 3), ("shape", "<f2", 7), ("rgba", "u1", 4), ("sh", ("<f2", "u1")[level - 1], 24)]
    )
    for name, most in (("mean", 65535), ("shape", 1), ("rgba", 255), ("sh", (1, 255)[level - 1])):
        rows[name] = random.uniform(0.05, 1, rows[name].shape) * most
    main = struct.pack("<BB2xIIIIH", 0, 1, 1, 1, 11, 11, level).ljust(4096, b"\0")
    section = struct.pack("<IIIIfH2xI4xIIH", 11, 11, 4, 4, 5.0, 12, 32767, 2, 2, 2).ljust(1024, b"\0")
    buckets = struct.pack("<II", 2, 1) + random.normal(size=12).astype("<f4").tobytes()
    (tmp_path / "a.ksplat").write_bytes(main + section + buckets + rows.tobytes())
    assert_same(read_splats(tmp_path / "a.ksplat"), peer(tmp_path / "a.ksplat"), 1e-4)


def test_the_expected_files_are_what_the_independent_programs_make(shared, tmp_path):
    subprocess.run([sys.executable, ROOT / "tools/make_expected.py", tmp_path], check=True)
    kept = ROOT / "tests/expected"
    made = {path.relative_to(tmp_path) for path in tmp_path.rglob("*.*")}
    assert made == {path.relative_to(kept) for path in kept.rglob("[!.]*.*")} - {Path("README.md")}
    with np.load(tmp_path / "pictures.npz") as new, np.load(kept / "pictures.npz") as old:
        assert new["views"] == old["views"]
        np.testing.assert_allclose(new["rgba"], old["rgba"], atol=2e-3)  # a step or two of float16
    for name in made - {Path("pictures.npz")}:
        assert_same(read_splats(tmp_path / name), read_splats(kept / name), 1e-4)
