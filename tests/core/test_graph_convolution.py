"""On a pixel grid, the graph must be an ordinary convolutional network."""

import pickle

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

from splatelier.core.errors import SplatelierError
from splatelier.core.points.neighbours import Neighbours
from splatelier.core.stylize.graph import Level, Sparse, SparseRows
from splatelier.core.stylize.networks.compact import CompactNetwork
from splatelier.core.stylize.networks.domain import ImageDomain, Moments
from splatelier.core.stylize.networks.graph_domain import GraphDomain
from splatelier.core.stylize.networks.li import FILES, Layers, LiNetwork
from splatelier.core.stylize.normals import frames
from splatelier.core.stylize.paper.selection import selections
from splatelier.core.support.arrays import floats
from splatelier.core.support.torch_files import read_weights

CPU = torch.device("cpu")
HEIGHT, WIDTH = 32, 48


def grid_level(height, width, padding):
    """Our own neighbour search and selections, on a grid whose outer ring stands for the padding."""
    rows, columns = np.mgrid[: height + 2, : width + 2].reshape(2, -1)
    points = floats(np.column_stack([columns, -rows, 0 * rows]))
    normals = floats(np.tile([0, 0, 1], (len(points), 1)))
    taps = selections(points, normals, frames(normals, np.array([0, 1, 0])), Neighbours(points).nearest(points, 9))
    pixel = np.pad(np.arange(height * width, dtype=np.int32).reshape(height, width), 1, padding).ravel()
    inner = np.repeat((rows % (height + 1) > 0) & (columns % (width + 1) > 0), 9)
    counts = np.diff(taps.starts)
    entries = np.repeat(inner, counts)
    y, x = np.mgrid[:height, :width].reshape(2, -1)
    sparse = Sparse.stacked([SparseRows(counts[inner], pixel[taps.columns[entries]], taps.weights[entries])])
    return sparse, (y // 2 * (width // 2) + x // 2).astype(np.int32)


def grid_domain(padding):
    levels = [grid_level(HEIGHT >> level, WIDTH >> level, padding) for level in range(4)]
    return GraphDomain([Level(*level) for level in levels[:3]] + [Level(levels[3][0], None)], CPU)


@pytest.fixture
def picture():
    torch.manual_seed(0)
    return F.interpolate(torch.rand(1, 3, 11, 16), (HEIGHT, WIDTH), mode="bilinear") * 0.9 + 0.1 * torch.rand(
        HEIGHT, WIDTH
    )


def rows(planes):
    return planes[0].flatten(1).T.contiguous()


def test_one_convolution_equals_conv2d(picture):
    weight, bias = torch.randn(5, 3, 3, 3), torch.randn(5)
    found = grid_domain("edge").convolve(rows(picture), 0, weight.permute(0, 2, 3, 1).flatten(1), bias)
    torch.testing.assert_close(found, rows(F.conv2d(F.pad(picture, (1,) * 4, "replicate"), weight, bias)))


def test_the_shipped_network_is_the_same_on_both_domains(picture):
    network, flat = CompactNetwork.load(), ImageDomain(HEIGHT, WIDTH)
    style = [
        Moments(mean[0], matrix[0]) for mean, matrix in network.style_moments(flat, rows(picture.flip(1) ** 2)[None])
    ]

    def paint(domain, colours):
        features = network.encode(domain, colours)
        return network.decode(domain, features, style, torch.tensor(0.5))

    expected = paint(flat, rows(picture)[None])[0]
    assert expected.std() > 0.1
    torch.testing.assert_close(paint(grid_domain("edge"), rows(picture)), expected, atol=2e-3, rtol=0)


def plain_layers(x, state, plan):
    """Li et al.'s layers in plain torch: a number is a convolution, "v" pools, "^" upsamples."""
    for step in plan:
        if isinstance(step, str):
            x = F.max_pool2d(x, 2) if step == "v" else F.interpolate(x, scale_factor=2)
        else:
            weight, bias = state[f"conv{step}.weight"], state[f"conv{step}.bias"]
            x = F.conv2d(x if step == 1 else F.pad(x, (1,) * 4, "reflect"), weight, bias)
            x = x if len(weight) == 3 else x.relu()
    return x


def test_weights_in_torchs_old_format_are_read_and_never_run(tmp_path):
    state, path = {"a.weight": torch.rand(4, 6).T[1:], "a.bias": torch.rand(3)}, tmp_path / "old.pth"
    torch.save(state, path, _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_weights(path), state)
    torch.save(torch.nn.Linear(2, 2), path, _use_new_zipfile_serialization=False)
    with pytest.raises(pickle.UnpicklingError, match="no part of plain weights"):
        read_weights(path)


def test_published_weights_run_on_the_graph(data):
    photo = Image.open(data / "published/content/1.jpg").resize((WIDTH, HEIGHT))
    picture = torch.tensor(np.array(photo)).permute(2, 0, 1)[None] / 255
    state = {}
    for name in ("vgg_r31.pth", "dec_r31.pth"):
        state |= read_weights(data / "li2019" / name)
    layers, domain = Layers(), grid_domain("reflect")
    for number in range(1, 12):
        layers.add(state, f"conv{number}", CPU)
    found = layers.up(domain, layers.down(domain, rows(picture), ((2, 3), (4, 5), (6,))), ((7,), (8, 9), (10, 11)))
    expected = plain_layers(picture, state, [1, 2, 3, "v", 4, 5, "v", 6, 7, "^", 8, 9, "^", 10, 11])
    assert np.corrcoef(expected.flatten(), picture.flatten())[0, 1] > 0.8  # the real autoencoder, in the right order
    torch.testing.assert_close(found, rows(expected), atol=1e-4, rtol=0)


@pytest.fixture(scope="module")
def r41(tmp_path_factory):
    torch.manual_seed(0)
    folder, whole = tmp_path_factory.mktemp("r41"), {}
    for name, shapes in FILES.items():
        state = {
            f"{layer}.weight": torch.nn.init.kaiming_normal_(torch.empty(shape)) for layer, shape in shapes.items()
        }
        state |= {f"{layer}.bias": torch.randn(shape[0]) / 10 for layer, shape in shapes.items()}
        torch.save(state, folder / name)
        whole |= state
    return folder, whole


def test_r41_follows_the_published_formula(picture, r41):
    folder, state = r41

    def layer(name):
        return state[f"{name}.weight"], state[f"{name}.bias"]

    def matrix(net, x):
        for number in (0, 2, 4):
            x = F.conv2d(x.relu() if number else x, *layer(f"{net}.convs.{number}"), padding=1)
        return F.linear((rows(x).T @ rows(x)).flatten() / len(rows(x)), *layer(f"{net}.fc")).view(32, 32)

    style = picture.flip(1) ** 2
    c, s = (plain_layers(x, state, [1, 2, 3, "v", 4, 5, "v", 6, 7, 8, 9, "v", 10]) for x in (picture, style))
    mean = s.mean((2, 3), keepdim=True)
    c, s = c - c.mean((2, 3), keepdim=True), s - mean
    x = torch.einsum("ij,bjhw->bihw", matrix("snet", s) @ matrix("cnet", c), F.conv2d(c, *layer("compress")))
    expected = plain_layers(
        F.conv2d(x, *layer("unzip")) + mean, state, [11, "^", 12, 13, 14, 15, "^", 16, 17, "^", 18, 19]
    )

    class Graph:
        """A surface has no zero padding, so the three layers that want it run on the picture."""

        graph, flat = grid_domain("reflect"), ImageDomain(HEIGHT, WIDTH)
        pool, unpool, moments = graph.pool, graph.unpool, graph.moments

        def convolve(self, x, *rest):
            return self.flat.convolve(x[None], *rest)[0] if rest[-1] == "constant" else self.graph.convolve(x, *rest)

    network = LiNetwork(folder, CPU)
    described = [Moments(a[0], b[0]) for a, b in network.style_moments(ImageDomain(HEIGHT, WIDTH), rows(style)[None])]
    found = network.decode(Graph(), network.encode(Graph(), rows(picture)), described, torch.tensor(0.5))
    torch.testing.assert_close(found, rows(expected), atol=1e-3 * float(expected.std()), rtol=1e-3)


def test_a_wrong_network_folder_is_named(tmp_path):
    with pytest.raises(SplatelierError, match=r"vgg_r41\.pth is missing"):
        LiNetwork(tmp_path, CPU)
    (tmp_path / "vgg_r41.pth").write_text("<html>Quota exceeded</html>")
    with pytest.raises(SplatelierError, match="damaged"):
        LiNetwork(tmp_path, CPU)
