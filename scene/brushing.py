"""The state of the mask's brush, which its operator writes and the viewport's overlay draws."""

from dataclasses import dataclass

from ..core.mask_brush import Stroke


@dataclass
class Brushing:
    is_on: bool = False
    cursor: tuple[int, int] | None = None  # in the window
    stroke: Stroke | None = None  # while the button is down. The mask gets it on release, since that is slow
    dabs: int = 0  # counts the changes to it


brushing = Brushing()
