import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from plyfile import PlyData, PlyElement
from samples import assert_same, random_splats
from scipy.spatial import KDTree

from splatelier.core.errors import Note, SplatelierError
from splatelier.core.formats import WRITERS, read_splats, write_splats
from splatelier.core.harmonics import COUNTS

# Each format's highest degree, and the error that its quantization allows on `random_splats`.
FORMATS = {
    ".ply": (4, 1e-5),
    ".compressed.ply": (3, 4e-3),
    ".splat": (0, 4e-3),
    ".spz": (4, 8e-3),
    ".sog": (3, 5e-3),
    ".glb": (3, 1e-6),
}


def in_order_of(expected, found):
    return found[KDTree(found.means).query(expected.means)[1]]


def test_every_writer_is_tested():
    assert set(FORMATS) == set(WRITERS)


@pytest.mark.filterwarnings("ignore::splatelier.core.errors.Note")
@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(count=st.integers(1, 700), degree=st.integers(0, 4), seed=st.integers(0, 99))
def test_round_trip(suffix, tmp_path_factory, count, degree, seed):
    splats, path = random_splats(count, degree, seed), tmp_path_factory.mktemp("trip") / f"Café 1{suffix.upper()}"
    write_splats(splats, path)
    most, tolerance = FORMATS[suffix]
    assert_same(
        in_order_of(splats, read_splats(path)), replace(splats, harmonics=splats.harmonics[: COUNTS[most]]), tolerance
    )


@pytest.mark.parametrize("suffix", [".ply", ".compressed.ply", ".spz", ".sog"])
def test_the_antialiased_flag_survives(suffix, tmp_path):
    write_splats(replace(random_splats(), meta={"antialiased": True}), tmp_path / f"a{suffix}")
    assert read_splats(tmp_path / f"a{suffix}").antialiased


def test_a_large_palette_keeps_real_harmonics(real_scene, tmp_path):
    splats = real_scene("penguin")[::4]
    write_splats(splats, tmp_path / "a.sog")
    found = in_order_of(splats, read_splats(tmp_path / "a.sog"))
    assert (found.harmonics - splats.harmonics).std() < 0.5 * splats.harmonics.std()


def test_ply_keeps_unknown_properties_and_comments(tmp_path):
    extras = {"nx": np.ones(200, "f4"), "label": np.arange(200, dtype="u1"), "time": np.linspace(0, 1, 200)}
    write_splats(
        replace(random_splats(degree=1), extras=extras, meta={"comments": ["by a scanner"], "up": "+Z"}),
        tmp_path / "a.ply",
    )
    found = read_splats(tmp_path / "a.ply")
    assert (found.meta["comments"][0], found.meta["up"]) == ("by a scanner", "+Z")
    for name, values in extras.items():
        np.testing.assert_array_equal(found.extras[name], values, strict=True)


@pytest.fixture
def rows(tmp_path):
    write_splats(random_splats(degree=1), tmp_path / "plain.ply")
    return PlyData.read(tmp_path / "plain.ply", mmap=False)["vertex"].data


@pytest.mark.parametrize("options", [{"text": True}, {"byte_order": ">"}, {"byte_order": "<"}])
def test_ply_from_other_writers(rows, tmp_path, options):
    """Doubles in reverse order, between other elements, one of which has lists."""
    names = rows.dtype.names[::-1]
    vertices = np.rec.fromarrays([rows[name].astype(float) for name in names], names=names).view(np.ndarray)
    lists = np.array([([1, 2, 3],)], [("indices", "i4", 3)])
    elements = {"camera": np.zeros(2, [("fx", "f4")]), "vertex": vertices, "group": lists}
    PlyData([PlyElement.describe(data, name) for name, data in elements.items()], **options).write(tmp_path / "a.ply")
    assert_same(read_splats(tmp_path / "a.ply"), random_splats(degree=1))


def test_ascii_ply_as_windows_saves_it(rows, tmp_path):
    PlyData([PlyElement.describe(rows, "vertex")], text=True, comments=["COMMENT"]).write(tmp_path / "a.ply")
    text = (tmp_path / "a.ply").read_text().replace("COMMENT", "Zürich")
    (tmp_path / "a.ply").write_text(text + "\n\n", "utf-8-sig", newline="\r\n")
    assert_same(read_splats(tmp_path / "a.ply"), random_splats(degree=1))


def test_2dgs_gets_a_thin_third_axis(rows, tmp_path):
    from numpy.lib.recfunctions import drop_fields

    PlyData([PlyElement.describe(drop_fields(rows, "scale_2"), "vertex")]).write(tmp_path / "a.ply")
    scales = read_splats(tmp_path / "a.ply").scales
    np.testing.assert_allclose(scales[:, :2], random_splats().scales[:, :2], rtol=1e-5)
    assert (scales[:, 2] < scales[:, 0] / 100).all()


def test_nans_are_dropped_and_infinite_logits_are_ordinary(rows, tmp_path):
    rows["x"][0], rows["f_rest_4"][1], rows["opacity"][2:4] = np.nan, np.inf, (np.inf, -np.inf)
    PlyData([PlyElement.describe(rows, "vertex")]).write(tmp_path / "a.ply")
    with pytest.warns(Note, match="dropped 2 of 200"):
        assert read_splats(tmp_path / "a.ply").opacities[:2].tolist() == [1, 0]


def test_losses_are_one_note(tmp_path):
    with pytest.warns(Note, match="cannot hold harmonics above degree 0, the antialiased flag") as notes:
        write_splats(replace(random_splats(degree=1), meta={"antialiased": True}), tmp_path / "a.splat")
    assert len(notes) == 1


def test_spz_coordinates_never_wrap(tmp_path):
    splats = random_splats()
    with pytest.warns(Note, match="positions finer than"):
        write_splats(replace(splats, means=splats.means + 300_000), tmp_path / "a.spz")
    np.testing.assert_allclose(read_splats(tmp_path / "a.spz").means, splats.means + 300_000, atol=0.05, rtol=0)
    before = (tmp_path / "a.spz").read_bytes()
    with pytest.raises(SplatelierError, match="coordinates as large as"):
        write_splats(replace(splats, means=splats.means * 1e8), tmp_path / "a.spz")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_splat_file_comes_back_byte_for_byte(data, tmp_path):
    write_splats(read_splats(data / "scenes/brooch.splat"), tmp_path / "a.splat")
    assert (tmp_path / "a.splat").read_bytes() == (data / "scenes/brooch.splat").read_bytes()


def test_every_real_file_opens(data):
    paths = [*(data / "formats").iterdir(), *(data / "scenes").iterdir()]
    assert len(paths) >= 30
    for name, cause in {"leica_st3_v3.sog": "SOG version 3", "leica_st3_opacity_linear.ply": "lack opacity"}.items():
        paths.remove(data / "formats" / name)  # kinds that docs/formats.md lists as not read
        with pytest.raises(SplatelierError, match=cause):
            read_splats(data / "formats" / name)
    with warnings.catch_warnings(action="error"):
        for path in paths:
            splats = read_splats(path)
            assert len(splats) > 0, path
            arrays = (splats.means, splats.scales, splats.quats, splats.opacities, splats.dc, splats.harmonics)
            assert all(one.dtype == np.float32 and one.flags.c_contiguous for one in arrays), path
            np.testing.assert_allclose(np.linalg.norm(splats.quats, axis=1), 1, atol=1e-5, err_msg=str(path))
