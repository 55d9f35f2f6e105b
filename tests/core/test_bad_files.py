import contextlib
import gzip
import json
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from plyfile import PlyData, PlyElement
from samples import random_splats

from splatelier.core.errors import SplatelierError
from splatelier.core.formats import WRITERS, read_splats, write_splats

pytestmark = pytest.mark.filterwarnings("ignore::splatelier.core.errors.Note")


def refused(path, cause):
    tracemalloc.start()
    try:
        with pytest.raises(SplatelierError, match=f"{path.name}: .*{cause}"):
            read_splats(path)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


@pytest.fixture
def good(tmp_path):
    def good(suffix):
        write_splats(random_splats(300, degree=1), tmp_path / f"a{suffix}")
        return tmp_path / f"a{suffix}"

    return good


@pytest.mark.parametrize("suffix", WRITERS)
def test_cut_and_empty(suffix, good):
    path = good(suffix)
    path.write_bytes(path.read_bytes()[:-101])
    refused(path, "cut short")
    path.write_bytes(b"")
    refused(path, "empty")


@pytest.mark.parametrize(
    ("count", "cause"), [(90_000_000, "count is false"), (299, "count is false"), (10**12, "limit")]
)
def test_false_ply_count(count, cause, good):
    path = good(".ply")
    path.write_bytes(path.read_bytes().replace(b"vertex 300", b"vertex %d" % count))
    refused(path, cause)


def test_other_kinds_of_ply(tmp_path):
    points = PlyElement.describe(np.zeros(3, [(name, "f4") for name in "xyz"]), "vertex")
    PlyData([points]).write(tmp_path / "points.ply")
    refused(tmp_path / "points.ply", "plain point cloud")
    faces = PlyElement.describe(np.array([([0, 1, 2],)], [("vertex_indices", "i4", 3)]), "face")
    PlyData([points, faces]).write(tmp_path / "mesh.ply")
    refused(tmp_path / "mesh.ply", "a mesh")


def test_wrong_names(good, tmp_path):
    refused(good(".ply").rename(tmp_path / "a.splat"), r"looks like a \.ply")
    refused(good(".splat").rename(tmp_path / "a.ply"), "no PLY")
    refused(good(".ply").rename(tmp_path / "a.obj"), "does not end in")
    refused(tmp_path / "gone.ply", "No such file")
    refused(tmp_path, "no SOG")


@pytest.mark.parametrize(("count", "cause"), [(10, "unpacks to more"), (5_000_000, "bomb")])
def test_spz_bombs(count, cause, tmp_path):
    (tmp_path / "a.spz").write_bytes(
        gzip.compress(struct.pack("<4sIIBBBB", b"NGSP", 2, count, 0, 12, 0, 0) + bytes(95_000_000), 1)
    )
    refused(tmp_path / "a.spz", cause)


@pytest.fixture
def sog_folder(good, tmp_path):
    with zipfile.ZipFile(good(".sog")) as archive:
        archive.extractall(tmp_path / "scene")
    return tmp_path / "scene"


def rezipped(folder):
    with zipfile.ZipFile(folder.with_name("again.sog"), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in folder.iterdir():
            archive.write(path, f"{folder.name}/{path.name}")
    return folder.with_name("again.sog")


def test_sog_parts_stay_inside(sog_folder):
    assert len(read_splats(sog_folder)) == len(read_splats(rezipped(sog_folder))) == 300
    (sog_folder / "sh0.webp").rename(sog_folder.parent / "sh0.webp")
    refused(sog_folder, "sh0.webp, which is missing")
    (sog_folder / "meta.json").write_text((sog_folder / "meta.json").read_text().replace("sh0.webp", "../sh0.webp"))
    refused(sog_folder, "outside its folder")
    refused(rezipped(sog_folder), "not inside it")


def test_sog_bomb_and_false_count(sog_folder):
    meta = json.loads((sog_folder / "meta.json").read_text())
    (sog_folder / "meta.json").write_text(json.dumps(meta | {"count": 5000}))
    refused(sog_folder, "count is false")
    (sog_folder / "quats.webp").write_bytes(bytes(80_000_000))
    refused(rezipped(sog_folder), "unpacks to far more")


def test_only_the_finest_level_of_chunks_is_read(sog_folder, tmp_path):
    import shutil

    for name in ("1_0", "1_1", "2_0"):
        shutil.copytree(sog_folder, tmp_path / "levels" / name)
    assert len(read_splats(tmp_path / "levels")) == 600


def test_gltf_buffers_stay_inside_and_nodes_end(good, tmp_path):
    data = good(".glb").read_bytes()
    length = int.from_bytes(data[12:16], "little")
    document, path = json.loads(data[20 : 20 + length]), tmp_path / "a.gltf"
    (tmp_path / "the data.bin").write_bytes(data[28 + length :])
    document["buffers"][0]["uri"] = "the%20data.bin"
    path.write_text(json.dumps(document), "utf-8-sig")
    assert len(read_splats(path)) == 300
    path.write_text(json.dumps(document | {"nodes": [{"children": [0]}]}))
    refused(path, "tree")
    document["buffers"][0]["uri"] = f"../{tmp_path.name}/the%20data.bin"
    path.write_text(json.dumps(document))
    refused(path, "outside its folder")


@pytest.mark.parametrize(
    "name",
    [
        *WRITERS,
        "st_minimal-raw.spz",
        "st_minimal-v4.spz",
        "st_minimal.ksplat",
        "unit_cube_ascii.ply",
        "bevy_khr_matrix.gltf",
    ],
)
def test_damaged_bytes_give_splats_or_a_message(name, good, request, tmp_path):
    source = good(name) if name in WRITERS else request.getfixturevalue("data") / "formats" / name
    random, path = np.random.default_rng(0), tmp_path / f"damaged-{source.name}"
    for _ in range(250):
        data = np.fromfile(source, np.uint8)
        start = random.choice([0, 0, 4096, len(data) - 200]) % len(data)
        places = (start + random.integers(0, random.choice([48, 2000]), 3)) % len(data)
        data[places] = random.choice([0, 1, 255, *b"019-.e\n ", random.integers(256)], 3)
        path.write_bytes(data.tobytes())
        with contextlib.suppress(SplatelierError):
            assert read_splats(path).finite_rows().all()
