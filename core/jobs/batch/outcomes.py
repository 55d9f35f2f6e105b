"""What became of each output, and the report on them all."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ...errors import SplatelierError, message_of, notes_to
from ...version import VERSION
from .ledger import Record
from .outputs import Output

FORMAT_VERSION = 1
REPORT_MARK = '"shard"'  # a key near the start of every report
MADE, KEPT, PLANNED, FAILED = "made", "kept", "planned", "failed"


@dataclass(frozen=True)
class Outcome:
    path: str
    kind: str
    splat: str = ""
    style: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    view: dict[str, Any] = field(default_factory=dict)
    status: str = PLANNED
    version: str = VERSION  # of the Splatelier that made it
    seconds: float = 0.0
    error: str = ""
    notes: tuple[str, ...] = ()

    def failed(self, error: BaseException) -> "Outcome":
        return replace(self, status=FAILED, error=message_of(error))

    @property
    def line(self) -> str:
        what = f"the sheet's picture of {self.splat} in {self.style}" if self.kind == "cell" else self.path
        notes = (one.removeprefix(f"{Path(self.path).name}: ") for one in self.notes)
        return f"{self.status:7} {': '.join(filter(None, (what, self.error, *notes)))}"


@dataclass(frozen=True)
class Maker:
    job: Path
    dry_run: bool
    overwrite: bool

    def make(self, planned: Outcome, output: Output, key: Callable[[], str], write: Callable[[], None]) -> Outcome:
        """Write the output unless it is there with that key. Whatever goes wrong is its outcome, and no other's."""
        record, began, notes, wanted = Record(output.path, output.files), time.monotonic(), list[str](), ""
        try:
            with notes_to(notes.append):
                if record.key() == (wanted := key()):
                    return replace(planned, status=KEPT, version=record.read()["version"])
                if (foreign := record.foreign()) and not self.overwrite:
                    raise SplatelierError(
                        f"{foreign[0].name} is left as it is, since no batch has a record of making it:"
                        " move it away, or pass --overwrite"
                    )
                if self.dry_run:
                    fates = [
                        f"{file.name} was changed, and would be saved as {file.name}.edited-XXXX"
                        for file in record.unproven()
                    ]
                    return replace(planned, notes=(*fates, *(f"{file.name} would be overwritten" for file in foreign)))
                with record.making(wanted, self.job):
                    write()
        except Exception as error:
            with suppress(OSError, SplatelierError):
                if record.key() == wanted:  # another run has just made it
                    return replace(planned, status=KEPT)
                if planned.kind == "cell" and not self.dry_run:  # so that no shard waits for it
                    record.give_up(self.job)
            return replace(planned.failed(error), notes=tuple(notes))
        return replace(planned, status=MADE, seconds=round(time.monotonic() - began, 3), notes=tuple(notes))


def report_on(outcomes: list[Outcome], **facts: Any) -> dict[str, Any]:
    """A cell of the sheet is listed only if it failed."""
    listed = [one for one in outcomes if one.kind != "cell" or one.status == FAILED]
    counts = Counter(one.status for one in listed)
    return {
        "format": FORMAT_VERSION,
        "version": VERSION,
        **facts,
        **{status: counts[status] for status in (MADE, KEPT, PLANNED, FAILED)},
        "outputs": [asdict(one) for one in listed],
    }
