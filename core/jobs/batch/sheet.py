"""A job's contact sheet, from the cells that its items have left."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image

from ...camera import check_picture_size
from ...errors import SplatelierError
from ...render.contact_sheet import contact_sheet
from ...render.outputs import write_picture
from ...support.arrays import Array
from .job_file import Job
from .ledger import Record, digest
from .outcomes import Maker, Outcome
from .plan import Item

_MOST_COLUMNS = 12


class Sheet:
    def __init__(self, job: Job, items: list[Item]) -> None:
        """A row is one splat in every style, where that makes a handy shape."""
        assert job.sheet
        self._output, self._items = replace(job.sheet, path=job.file.parent / job.sheet.path), items
        self._cells = [item.cell.path for item in items if item.cell]
        styles, (width, height) = len({item.style for item in items}), job.sheet.framing.size
        is_handy = styles < len(items) and 1 < styles <= _MOST_COLUMNS
        self._columns = styles if is_handy else math.ceil(len(items) ** 0.5)
        if job.sheet.path.suffix.lower() not in (".png", ".jpg", ".jpeg") or "{" in str(job.sheet.path):
            raise SplatelierError("its path must be one .png or .jpg file, with no placeholder")
        check_picture_size(self._columns * width, math.ceil(len(items) / self._columns) * height)

    def is_whole(self) -> bool:
        return all(record.key() or record.read().get("failed") for record in map(Record, self._cells))

    def make(self, maker: Maker, lacking: set[str]) -> Outcome:
        """The cells in `lacking` stay blank, whatever an earlier run left there."""
        keys = [None if str(cell) in lacking else Record(cell).key() for cell in self._cells]
        captions = [item.caption + " (failed)" * (not key) for item, key in zip(self._items, keys, strict=True)]

        def picture(index: int) -> Array:
            if not keys[index]:
                return np.zeros((*self._output.framing.size[::-1], 4), np.uint8)
            with Image.open(self._cells[index]) as image:
                return np.asarray(image)

        def write() -> None:
            sheet = contact_sheet(list(map(picture, range(len(keys)))), captions, self._columns)
            write_picture(sheet[..., :3], self._output.path)

        planned = Outcome(str(self._output.path), "sheet", view=self._output.view)
        return maker.make(planned, self._output, lambda: digest(keys, captions), write)
