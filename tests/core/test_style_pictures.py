import numpy as np
import pytest
from PIL import Image
from samples import stripes

from splatelier.core.errors import SplatelierError
from splatelier.core.stylize.networks.painter import Painter
from splatelier.core.stylize.style_picture import read_style


def saved(tmp_path, image, name, **options):
    image.save(tmp_path / name, **options)
    return read_style(tmp_path / name)


@pytest.mark.parametrize(("mode", "name"), [("CMYK", "a.tif"), ("CMYK", "a.jpg"), ("P", "a.gif"), ("RGBA", "a.png")])
def test_colour_modes(tmp_path, mode, name):
    found = saved(tmp_path, stripes().convert(mode, palette=Image.Palette.ADAPTIVE), name, quality=100)
    np.testing.assert_allclose(found, np.asarray(stripes().convert("RGBA")), atol=4)


def test_sixteen_bit_grey_equals_eight_bit(tmp_path):
    grey = stripes().convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    np.testing.assert_array_equal(saved(tmp_path, deep, "deep.png"), saved(tmp_path, grey, "grey.png"))


def test_exif_rotation(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    found = saved(tmp_path, stripes().transpose(Image.Transpose.ROTATE_90), "a.png", exif=exif)
    np.testing.assert_array_equal(found[..., :3], np.asarray(stripes()))


def test_fifty_megapixels(tmp_path):
    assert saved(tmp_path, Image.new("RGB", (8660, 5774), "teal"), "big.jpg").shape == (512, 768, 4)


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (5000, 1)])
def test_tiny_pictures_paint_their_colour(tmp_path, size):
    style = saved(tmp_path, Image.new("RGB", size, (255, 0, 51)), "tiny.png")
    painted = Painter("cpu").paint_picture(np.random.default_rng(0).random((24, 24, 3)), style, 0.5)
    assert np.abs(painted - (1, 0, 0.2)).max() < 0.01


def test_transparent_pixels_lend_no_colour(tmp_path):
    pixels = np.array(stripes().convert("RGBA"))
    pixels[10:80, 20:110] = (0, 0, 255, 0)
    style = saved(tmp_path, Image.fromarray(pixels), "cut.png")
    painted = Painter("cpu").paint_picture(np.random.default_rng(0).random((24, 24, 3)), style, 0.5)
    np.testing.assert_allclose(painted.mean((0, 1)), np.array([240, 130, 45]) / 255, atol=0.06)


@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0)])
def test_lines_of_one_ink_get_paper_and_a_solid_shape_does_not(tmp_path, ink, paper):
    pixels = np.full((240, 240, 4), ink, np.uint8)
    pixels[..., 3] = 255 * (np.arange(240) % 12 < 3)
    drawing = saved(tmp_path, Image.fromarray(pixels), "lines.png")
    assert drawing[..., 3].min() == 255 and np.median(drawing[..., 0]) == paper and ink in drawing[..., 0]
    pixels[..., 3] = 255 * np.tri(240, dtype=np.uint8)
    assert saved(tmp_path, Image.fromarray(pixels), "shape.png")[..., 3].min() == 0


def test_what_is_no_picture_is_named(tmp_path, style_file):
    (tmp_path / "text.jpg").write_text("hello")
    (tmp_path / "cut.png").write_bytes(style_file.read_bytes()[:150])
    Image.new("RGBA", (4, 4)).save(tmp_path / "clear.png")
    causes = {"text.jpg": "not a picture", "cut.png": "truncated", "gone.png": "No such", "clear.png": "transparent"}
    for name, cause in causes.items():
        with pytest.raises(SplatelierError, match=f"{name}.*{cause}"):
            read_style(tmp_path / name)
