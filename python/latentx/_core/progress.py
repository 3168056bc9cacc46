"""The progress bar of an iterative fit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

lazy from tqdm.auto import tqdm


@dataclass(slots=True)
class Progress:
    """One tqdm bar for each start, which shows the objective every `interval` iterations."""

    objective_name: str
    interval: int = 1

    def watch(self, objectives: Iterable[float], title: str, max_iter: int) -> Iterator[float]:
        with tqdm(total=max_iter, desc=title) as bar:
            for iteration, objective in enumerate(objectives):
                if iteration % self.interval == 0:
                    bar.set_postfix_str(f"{self.objective_name} {objective:.8g}", refresh=False)
                bar.update()
                yield objective
            # A start that converges early is complete, not stalled.
            bar.total = bar.n


def watched(objectives: Iterable[float], name: str, count: int, verbose: int) -> Iterable[float]:
    """For a fit that has one run."""
    return Progress(name).watch(objectives, "sweeps", count) if verbose else objectives
