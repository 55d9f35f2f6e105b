"""The batch job: a job file in; its outputs and a report out."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from ...errors import overwritable_by
from ...support.files import check_output, check_replaceable, discard_partials, make_folder, write_json
from ...support.parallel import limit_threads
from ...support.progress import Progress, part, silent
from ..cluster import cluster_at
from .job_file import read_job
from .keys import within
from .outcomes import FAILED, PLANNED, REPORT_MARK, Maker, Outcome, report_on
from .painting import paint_items, planned
from .plan import Item, check_collisions, fixed_folder, plan, shard_of, stretch_of
from .settings import BatchSettings
from .sheet import Sheet


def run_batch(
    file: Path | str,
    settings: BatchSettings | None = None,
    progress: Progress = silent,
    tell: Callable[[str], object] = len,
) -> dict[str, Any]:
    """Returns the report, and gives `tell` a line for each output. Only a fault of the whole job raises."""
    settings, began, job = settings or BatchSettings(), time.monotonic(), read_job(Path(file))
    part_name = f".{settings.shard.replace('/', '-of-')}" * bool(settings.shard)
    report_file = Path(settings.report_file or fixed_folder(job) / f"{job.file.stem}{part_name}.report.json")
    with within(file):
        check_collisions(job, items := plan(job), report_file)
        with within("[sheet]"):
            sheet = job.sheet and Sheet(job, items)
    own, maker = shard_of(items, settings.shard or "1/1"), Maker(job.file, settings.dry_run, settings.overwrite)
    if is_reported := settings.report_file or not settings.dry_run:
        make_folder(report_file.parent)
    if is_reported or report_file.exists():
        with overwritable_by("pass --overwrite"):
            check_output(report_file) if settings.overwrite else check_replaceable(report_file, REPORT_MARK)
    outcomes = []
    for outcome in (_on_cluster if settings.scheduler and not settings.dry_run else _here)(
        own, maker, settings, progress
    ):
        outcomes.append(outcome)
        if outcome.kind != "cell" or outcome.status == FAILED:
            tell(outcome.line)
    if sheet and (not settings.shard or sheet.is_whole()):
        outcomes.append(sheet.make(maker, {one.path for one in outcomes if one.status in (FAILED, PLANNED)}))
        tell(outcomes[-1].line)
    places = {str(output.path): index for index, item in enumerate(own) for output in item.outputs}
    outcomes.sort(key=lambda one: places.get(one.path, len(own)))
    report = report_on(outcomes, job=str(job.file), shard=settings.shard, seconds=round(time.monotonic() - began, 3))
    if is_reported:
        write_json(report, report_file)
        discard_partials([report_file], older_than=time.monotonic() - began)
    return report


def _by_splat(items: list[Item]) -> list[list[Item]]:
    return [list(own) for _, own in groupby(items, lambda item: item.splat)]


def _here(items: list[Item], maker: Maker, settings: BatchSettings, progress: Progress) -> Iterator[Outcome]:
    done = 0
    with limit_threads(settings.threads):
        for own in _by_splat(items):
            yield from paint_items(own, maker, part(progress, done / len(items), (done + len(own)) / len(items)))
            done += len(own)


def _all_of(maker: Maker, settings: BatchSettings, items: list[Item]) -> list[Outcome]:
    return list(_here(items, maker, settings, silent))


def _on_cluster(items: list[Item], maker: Maker, settings: BatchSettings, progress: Progress) -> Iterator[Outcome]:
    """A splat's items stay together, unless workers would stand idle."""
    with cluster_at(settings.scheduler, progress) as cluster:
        groups = _by_splat(items)
        cuts = max(1, cluster.size // max(1, len(groups)))
        parts = [some for own in groups for k in range(cuts) if (some := stretch_of(own, k, cuts))]
        for own, result in cluster.results(partial(_all_of, maker, settings), parts):
            if isinstance(result, Exception):
                result = [outcome.failed(result) for item in own for _, outcome in planned(item)]
            yield from result
