"""Work that pauses for searches, so that each sentence reads as a plain procedure and the engine still gets batches."""

from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, TypeVar

from tolka.runtime.engine import Job
from tolka.search.beam import Hypothesis
from tolka.settings import SearchSettings

Result = TypeVar("Result")
Found = list[list[Hypothesis]]  # for each job, best first
Search = Callable[[Sequence[Job], SearchSettings, bool], Found]  # as `Engine.search`; the last asks for attention


class Request(NamedTuple):
    job: Job
    settings: SearchSettings


Work = Generator[list[Request], Found, Result]  # yields the searches that it needs, and is sent what they found


def together(works: Sequence[Work[Result]]) -> Work[list[Result]]:
    """Each round asks for the next searches of every work that is unfinished."""
    if len(works) == 1:
        return [(yield from works[0])]
    results: dict[int, Result] = {}
    answers: dict[int, Found | None] = dict.fromkeys(range(len(works)))
    while True:
        requests: list[Request] = []
        shares: dict[int, slice] = {}
        for index, answer in answers.items():
            try:
                asked = next(works[index]) if answer is None else works[index].send(answer)
            except StopIteration as finished:
                results[index] = finished.value
            else:
                shares[index] = slice(len(requests), len(requests) + len(asked))
                requests += asked
        if not shares:
            return [results[index] for index in range(len(works))]
        found = yield requests
        answers = {index: found[share] for index, share in shares.items()}


def resumed(work: Work[Result], found: Found) -> Work[Result]:
    """For a work whose first searches have been made already."""
    next(work)
    while True:
        try:
            requests = work.send(found)
        except StopIteration as finished:
            return finished.value
        found = yield requests


def run(work: Work[Result], first_search: Search, later_search: Search) -> Result:
    """`first_search` gets the first round, which has a job for each sentence."""
    search, found = first_search, None
    while True:
        try:
            requests = next(work) if found is None else work.send(found)
        except StopIteration as finished:
            return finished.value
        search, found = later_search, _answers(requests, search)


def _answers(requests: list[Request], search: Search) -> Found:
    first = requests[0].settings
    if all(settings is first and not job.demands for job, settings in requests):
        return search([job for job, _ in requests], first, True)
    groups: dict[tuple[int, bool], list[int]] = {}
    for index, (job, settings) in enumerate(requests):
        groups.setdefault((id(settings), bool(job.demands)), []).append(index)
    found: Found = [[] for _ in requests]
    for group in groups.values():
        jobs = [requests[index].job for index in group]
        for index, hypotheses in zip(group, search(jobs, requests[group[0]].settings, True), strict=True):
            found[index] = hypotheses
    return found
