"""What a user can choose about a run of a job file. None of it makes an output stale."""

from dataclasses import dataclass

from ...settings import Settings, setting


@dataclass(frozen=True)
class BatchSettings(Settings):
    dry_run: bool = setting(False, "Dry Run", "Read the inputs and say what would be made, but write no output")
    overwrite: bool = setting(False, "Overwrite", "Also replace files that no batch has a record of making")
    threads: int = setting(0, "Threads", "The most threads to use; 0 is one for each core", limits=(0, 4096))
    shard: str = setting("", "Shard", "I/N: run only the Ith of N parts, counting from 1")
    scheduler: str = setting("", "Scheduler", "The address of a Dask scheduler whose workers share the storage")
    report_file: str = setting(
        "", "Report", "The JSON report; by default JOB.report.json among the outputs", subtype="FILE_PATH"
    )
