"""Making the outputs of one splat's items. The splat is read and prepared once, and only if something is missing."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from ...carrier import Carrier, Paint
from ...errors import SplatelierError, message_of
from ...formats import read_splats, write_splats
from ...splats import Splats
from ...stylize.pipeline import Easel, within_limit
from ...stylize.recipe import Recipe
from ...stylize.settings import StylizeSettings
from ...stylize.style_picture import read_style
from ...support.files import check_output
from ...support.fingerprint import fingerprint
from ...support.progress import Progress, part, silent
from ...views.named import views_key
from .blend_files import write_blend
from .inputs import Input
from .ledger import digest
from .outcomes import Maker, Outcome
from .outputs import Output
from .plan import Item

T = TypeVar("T")
_OFF_AT_ZERO = ("brush_width", "max_splats")


class _Once(Generic[T]):
    """A value that is made when it is first wanted. A failure is kept too, so that it is not paid for again."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make, self._made, self._failure = make, list[T](), ""

    def __call__(self) -> T:
        if not self._made and not self._failure:
            try:
                self._made.append(self._make())
            except Exception as error:
                self._failure = message_of(error)  # the error itself would keep the attempt's arrays alive
        if self._failure:
            raise SplatelierError(self._failure)
        return self._made[0]


def planned(item: Item) -> Iterator[tuple[Output, Outcome]]:
    facts: dict[str, Any] = {
        "splat": str(item.splat.path),
        "style": str(item.style.path),
        "settings": asdict(item.settings),
    }
    for output in filter(None, (*item.outputs, item.cell)):
        yield (
            output,
            Outcome(str(output.path), "cell" if output is item.cell else output.kind, view=output.view, **facts),
        )


def paint_items(items: list[Item], maker: Maker, progress: Progress = silent) -> Iterator[Outcome]:
    splats, easel = _Once(partial(_read, items[0].splat)), Easel()
    splat_key = _Once(lambda: _content_of(splats()))
    for index, item in enumerate(items):
        step = part(progress, index / len(items), (index + 1) / len(items))
        step(0, item.caption)
        painting = _Painting(item, splats, splat_key, easel, step)
        for output, outcome in planned(item):
            yield maker.make(outcome, output, partial(painting.key, output), partial(painting.write, output))


def _read(source: Input) -> Splats:
    splats = read_splats(source.path)
    return replace(splats, meta=splats.meta | {"up": source.up_axis}) if source.up_axis else splats


def _content_of(splats: Splats) -> str:
    """Of what was read, since a splat may be many files."""
    arrays = (splats.means, splats.scales, splats.quats, splats.opacities, splats.dc, splats.harmonics)
    meta = splats.meta | {"renderer": splats.meta.get("renderer", {}) | {"folder": None}}
    return digest(fingerprint(*arrays, *splats.extras.values()), list(splats.extras), meta)


def _network_in(folder: str) -> list[str]:
    return [fingerprint(np.fromfile(file, np.uint8)) for file in sorted(Path(folder).glob("*.pth"))] if folder else []


def _counted(settings: StylizeSettings) -> dict[str, Any]:
    """Those that change the result. Files count by what they hold."""
    values = asdict(replace(settings, device="auto", network="", views=""))
    unused = (*(() if settings.refine else settings.OF_REFINE), *(name for name in _OFF_AT_ZERO if not values[name]))
    return {name: value for name, value in values.items() if name not in unused}


class _Painting:
    def __init__(
        self, item: Item, splats: Callable[[], Splats], splat_key: Callable[[], str], easel: Easel, progress: Progress
    ) -> None:
        self._item, self._splats, self._progress = item, splats, progress
        settings, picture = item.settings, _Once(partial(read_style, item.style.path))
        recipe = self._recipe = _Once(
            lambda: Recipe([picture()], [1.0], settings, views=easel.views(splats(), settings, part(progress, 0, 0)))
        )
        paint: _Once[tuple[Carrier, Paint]] = _Once(lambda: easel.paint(splats(), recipe(), part(progress, 0, 0.7)))
        self._paint, last = paint, part(progress, 0.7, 0.7)
        self._painted = _Once(
            lambda: within_limit(paint()[0].painted(splats(), paint()[1], settings.sheen), settings, last)
        )
        self._key = _Once(
            lambda: digest(
                splat_key(),
                [picture().shape, fingerprint(picture()), *_network_in(settings.network)],
                _counted(settings),
                *([views_key(recipe().views or [])] if settings.views else []),
            )
        )

    def key(self, output: Output) -> str:
        """Neither where the files lie nor which device does the work counts."""
        return digest(self._key(), output.view | {"device": None, "photos": None})

    def write(self, output: Output) -> None:
        check_output(output.path, *self._splats().sources)
        if output.kind == "splat":
            return write_splats(self._painted(), output.path)
        if output.kind == "blend":
            if self._item.settings.max_splats:  # a layer could not hold merged splats
                return write_blend(self._item, self._painted(), self._recipe(), None, output)
            return write_blend(self._item, self._splats(), self._recipe(), self._paint(), output)
        from ...render.shots import write_view

        shown, step = self._painted(), part(self._progress, 0.7, 1)
        return write_view(shown, output.path, output.framing, output.render, step, subject=self._splats())
