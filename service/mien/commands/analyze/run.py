"""One run of `mien analyze`: plan, check, analyse what is not yet finished, and write the outputs."""

from mien.commands.analyze.bar import Bar, bytes_of
from mien.commands.analyze.checkpoints import Checkpoints
from mien.commands.analyze.delivery import Delivery
from mien.commands.analyze.job import Failure, Job, Outcome
from mien.commands.analyze.plan import Plan, plan
from mien.commands.analyze.preflight import CRASHED, count_steps, prepared
from mien.commands.analyze.request import Request
from mien.commands.analyze.work import run_job
from mien.commands.terminal import say
from mien.commands.workers import Workers
from mien.core.text import counted
from mien.errors import MienError
from mien.reports.study.design import DesignError

_BYTES_WORTH_WORKERS = 40_000_000
_STILLS_WORTH_WORKERS = 200
_FEW_STILLS = 8


def run(request: Request) -> int:
    """Returns how many inputs or design rows have no results."""
    planned = plan(request)
    delivery = Delivery(request, planned)
    checkpoints = Checkpoints(beside=next(iter(planned.outputs), None))
    try:
        with checkpoints:
            _analyse(request, planned, checkpoints, delivery)
            delivery.write_files()
    except DesignError as error:
        say(error.problems, error=True)
        raise
    except KeyboardInterrupt, MienError, OSError:
        if checkpoints.folder.exists():
            kept = f"The finished inputs are kept in {checkpoints.folder}."
            say([f"Stopped. {kept} Run the same command to go on."], error=True)
        raise
    return len(delivery.problems)


def _analyse(request: Request, planned: Plan, checkpoints: Checkpoints, delivery: Delivery) -> None:
    jobs = checkpoints.place(planned.task, planned.jobs)
    left = [index for index, job in enumerate(jobs) if not checkpoints.has_finished(job)]
    if len(left) < len(jobs):
        finished = f"{len(jobs) - len(left):,} of {counted(len(jobs), 'input')}"
        say([f"Going on with an earlier run, which finished {finished}."], error=True)
    pending = [jobs[index] for index in left]
    with Bar(prints_json=request.json) as bar, Workers(_count_workers(request, planned, pending)) as workers:
        bar.begin_checks(count_steps(pending, planned.design))
        pending = prepared(pending, planned.design, workers, bar.step)
        bar.begin_jobs(pending)
        results, unfinished = workers.map(run_job, pending, bar.reach), set(left)
        early: dict[int, Outcome] = {}
        for turn, job in enumerate(jobs):
            while turn in unfinished:
                index, outcome = next(results)
                early[left[index]] = outcome = outcome or Outcome(failure=Failure(MienError.code, CRASHED))
                checkpoints.keep(pending[index], outcome)
                unfinished.remove(left[index])
                bar.finish(index)
            delivery.add(job, early.pop(turn) if turn in early else checkpoints.outcome_of(job))
            checkpoints.printed(job)


def _count_workers(request: Request, planned: Plan, jobs: list[Job]) -> int:
    """Starting processes takes half a second, which one input or a few small stills do not repay."""
    is_worth_it = len(jobs) > 1 and (
        request.jobs
        or len(jobs) > _STILLS_WORTH_WORKERS
        or any(job.source.kind != "still" for job in jobs)
        or (len(jobs) > _FEW_STILLS and sum(map(bytes_of, jobs)) > _BYTES_WORTH_WORKERS)
    )
    return min(request.jobs or planned.task.engine.usual_workers, len(jobs)) if is_worth_it else 0
