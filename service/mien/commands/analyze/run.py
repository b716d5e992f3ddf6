"""One run of `mien analyze`: plan, check, analyse what is not yet finished, and write the outputs."""

from pathlib import Path

from mien.commands.analyze.checkpoints import Checkpoints, checkpoint_folder
from mien.commands.analyze.outputs import Outputs
from mien.commands.analyze.plan import AnalyzeRequest, RunPlan, plan
from mien.commands.analyze.preflight import CRASHED, count_steps, prepared
from mien.commands.analyze.progress import ProgressBar, bytes_of
from mien.commands.analyze.task import Failure, Outcome, Task
from mien.commands.analyze.work import run_task
from mien.commands.output_files import reserving
from mien.commands.terminal import say
from mien.commands.workers import Workers
from mien.core.text import counted
from mien.errors import MienError
from mien.reports.study.design import DesignError

_BYTES_WORTH_WORKERS = 40_000_000
_STILLS_WORTH_WORKERS = 200
_FEW_STILLS = 8


def run(request: AnalyzeRequest) -> int:
    """Returns how many inputs or design rows have no results."""
    planned = plan(request)
    outputs, folder = Outputs(request, planned), _checkpoint_folder(request, planned)
    with reserving(planned.outputs, planned.inputs, force=request.force, also=[folder] if folder else []):
        try:
            with Checkpoints(folder) as checkpoints:
                _analyse(request, planned, checkpoints, outputs)
                outputs.write_files()
        except DesignError as error:
            say(error.problems, error=True)
            raise
        except KeyboardInterrupt, MienError, OSError:
            if folder and folder.exists():
                kept = f"The finished inputs are kept in {folder}."
                say([f"Stopped. {kept} Run the same command to go on."], error=True)
            raise
    return len(outputs.problems)


def _checkpoint_folder(request: AnalyzeRequest, planned: RunPlan) -> Path | None:
    if not planned.outputs:
        return None
    first = planned.outputs[0]
    if first.parent in (request.plot, request.annotate):
        # The first picture's name changes with the first row or file, and the folder's must not.
        first = first.with_name((request.design or request.paths[0]).resolve().name or first.name)
    return checkpoint_folder(beside=first)


def _analyse(request: AnalyzeRequest, planned: RunPlan, checkpoints: Checkpoints, outputs: Outputs) -> None:
    tasks = checkpoints.place(planned.settings, planned.tasks)
    left = [index for index, task in enumerate(tasks) if not checkpoints.has_finished(task)]
    if len(left) < len(tasks):
        finished = f"{len(tasks) - len(left):,} of {counted(len(tasks), 'input')}"
        say([f"Going on with an earlier run, which finished {finished}."], error=True)
    pending = [tasks[index] for index in left]
    with (
        ProgressBar(prints_json=request.json) as bar,
        Workers(_count_workers(request, planned, pending)) as workers,
    ):
        bar.begin_checks(count_steps(pending, planned.design))
        pending = prepared(pending, planned.design, workers, bar.step)
        bar.begin_tasks(pending)
        results, unfinished = workers.map(run_task, pending, bar.reach), set(left)
        early: dict[int, Outcome] = {}
        for turn, task in enumerate(tasks):
            while turn in unfinished:
                index, outcome = next(results)
                early[left[index]] = outcome = outcome or Outcome(failure=Failure(MienError.code, CRASHED))
                checkpoints.keep(pending[index], outcome)
                unfinished.remove(left[index])
                bar.finish(index)
            outputs.add(task, early.pop(turn) if turn in early else checkpoints.outcome_of(task))
            checkpoints.drop_json(task)


def _count_workers(request: AnalyzeRequest, planned: RunPlan, tasks: list[Task]) -> int:
    """Starting processes takes half a second, which one input or a few small stills do not repay."""
    is_worth_it = len(tasks) > 1 and (
        request.jobs
        or len(tasks) > _STILLS_WORTH_WORKERS
        or any(task.source.kind != "still" for task in tasks)
        or (len(tasks) > _FEW_STILLS and sum(map(bytes_of, tasks)) > _BYTES_WORTH_WORKERS)
    )
    return min(request.jobs or planned.settings.engine.usual_workers, len(tasks)) if is_worth_it else 0
