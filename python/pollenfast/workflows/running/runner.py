"""Doing those units of a run that its journal lacks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from ...io.progress import progress
from ...slides.counter import Counter
from .journal import Journal
from .units import Result, SavedModel, Unit, digest

U = TypeVar("U", bound=Unit)


class Runner(NamedTuple):
    """A loaded model, and a way to do units with it that yields each as it finishes."""

    identity: str
    counter: Counter
    do: Callable[[Sequence[Unit]], Iterator[tuple[int, Result]]]


@contextmanager
def start_runner(model: SavedModel, scheduler: str | None) -> Iterator[Runner]:
    """Work in this process, or on the workers of the Dask scheduler at this address."""
    with ExitStack() as stack:
        if scheduler is None:
            counter = model.load()
            yield Runner(model.identity, counter, partial(_do_here, counter))
        else:
            from .cluster import connect, do_on_workers

            client = stack.enter_context(connect(scheduler))
            # This process only plans, so it needs no GPU.
            counter = replace(model, device="cpu").load()
            yield Runner(model.identity, counter, partial(do_on_workers, client, model))


@dataclass(frozen=True)
class Work(Generic[U]):
    """A run's units, and which of them are yet to be done."""

    runner: Runner
    journal: Journal
    keys: dict[str, str]
    pending: list[U]

    @classmethod
    def plan(cls, runner: Runner, journal: Journal, units: Iterable[U]) -> "Work[U]":
        work = cls(runner, journal, {}, [])
        for unit in units:
            work.keys[unit.place] = key = digest(runner.identity + unit.state())
            result = journal.find(digest(unit.place), key)
            if result is None or not unit.accepts(result, runner.counter):
                work.pending.append(unit)
        return work

    def finish(
        self,
        description: str,
        verbose: bool,
        check: Callable[[U, Result], Result] = lambda _, result: result,
    ) -> None:
        """Do the pending units. Each result passes `check`, and is recorded before more start."""
        with progress(total=len(self.pending), description=description, enabled=verbose) as bar:
            for index, result in self.runner.do(self.pending):
                unit = self.pending[index]
                self.journal.record(digest(unit.place), self.keys[unit.place], check(unit, result))
                bar.update()

    def result(self, unit: U) -> Result:
        """Return a finished unit's result. All come from the journal, as a rerun's do."""
        if (result := self.journal.find(digest(unit.place), self.keys[unit.place])) is None:
            raise RuntimeError(f"{self.journal.folder} was changed during the run; run it again")
        return result


def _do_here(counter: Counter, units: Sequence[Unit]) -> Iterator[tuple[int, Result]]:
    return enumerate(unit.do(counter) for unit in units)
