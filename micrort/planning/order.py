"""Orders in which a problem's jobs may run, and how long each store then lives."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import accumulate

from micrort.planning.problem import Problem


class Timeline:
    """An order of jobs. Boundary b lies just before the job at position b."""

    def __init__(self, problem: Problem, jobs: Sequence[int]) -> None:
        self.problem = problem
        self.jobs = tuple(jobs)
        position = {job: at for at, job in enumerate(jobs)}
        # The positions of each placeable store's first and last job. A given store is born at -1,
        # and one that is kept dies after the last position.
        self.born: dict[int, int] = {}
        self.dies: dict[int, int] = {}
        changes = [0] * (len(jobs) + 2)
        for index, store in enumerate(problem.stores):
            if store.kind == "state" or not store.nbytes:
                continue
            times = [position[job] for job in (*store.writers, *store.readers)]
            times += [-1] * store.given + [len(jobs)] * store.kept
            born, dies = self.born[index], self.dies[index] = min(times), max(times)
            changes[born + 1] += store.nbytes
            changes[dies + 1] -= store.nbytes
        self.crossing = list(accumulate(changes))[:-1]  # the bytes live at each boundary


def orders(problem: Problem, search: bool) -> list[Timeline]:
    """The graph's own order and, where it branches, others that may need less memory."""
    found = [tuple(range(len(problem.jobs)))]
    if search:
        needs = _needs(problem)
        found += [tuple(_depth_first(problem, needs)), tuple(_thriftiest(problem, needs))]
    return [Timeline(problem, jobs) for jobs in dict.fromkeys(found)]


def _needs(problem: Problem) -> list[list[int]]:
    """For each job, the ones that must come before it. Users of a state keep their order."""
    needs: list[list[int]] = []
    last_user: dict[int, int] = {}
    for index, job in enumerate(problem.jobs):
        before: set[int] = set()
        for store in job.stores:
            if problem.stores[store].variable:
                before.add(last_user.get(store, index))
                last_user[store] = index
            elif index in problem.stores[store].readers:
                before.update(problem.stores[store].writers)
        needs.append(sorted(earlier for earlier in before if earlier < index))
    return needs


def _written(problem: Problem, job: int) -> int:
    stores = (problem.stores[store] for store in problem.jobs[job].stores)
    return sum(store.nbytes for store in stores if store.writers[:1] == [job])


def _depth_first(problem: Problem, needs: list[list[int]]) -> Iterator[int]:
    """Each branch whole, so that it can stream, and the one that shrinks the most first."""
    written = [_written(problem, job) for job in range(len(needs))]
    peaks: list[int] = []
    for job, before in enumerate(needs):
        own = written[job] + sum(written[earlier] for earlier in before)
        peaks.append(max([own, *(peaks[earlier] for earlier in before)]))

    def shrinkage(job: int) -> tuple[int, int]:
        return peaks[job] - written[job], -job

    needed = {earlier for before in needs for earlier in before}
    stack = sorted((job for job in range(len(needs)) if job not in needed), key=shrinkage)
    done: set[int] = set()
    while stack:
        job = stack[-1]
        if waiting := [earlier for earlier in needs[job] if earlier not in done]:
            stack += sorted(waiting, key=shrinkage)
        elif stack.pop() not in done:
            done.add(job)
            yield job


def _thriftiest(problem: Problem, needs: list[list[int]]) -> Iterator[int]:
    """Always the job that adds the fewest live bytes, as judged when it became ready."""
    unread = [len(store.readers) for store in problem.stores]
    waiting = [len(before) for before in needs]
    followers: list[list[int]] = [[] for _ in needs]
    for job, before in enumerate(needs):
        for earlier in before:
            followers[earlier].append(job)

    def read_by(job: int) -> list[int]:
        return [store for store in problem.jobs[job].stores if job in problem.stores[store].readers]

    def growth(job: int) -> tuple[int, int]:
        freed = sum(problem.stores[store].nbytes / unread[store] for store in read_by(job))
        return _written(problem, job) - int(freed), job

    ready = sorted(growth(job) for job, count in enumerate(waiting) if not count)
    while ready:
        _, job = heapq.heappop(ready)
        yield job
        for store in read_by(job):
            unread[store] -= 1
        for follower in followers[job]:
            waiting[follower] -= 1
            if not waiting[follower]:
                heapq.heappush(ready, growth(follower))
