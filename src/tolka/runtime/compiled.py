"""A model that runs by replaying its plan, in int8 and without PyTorch. `recording` lists the plan's programs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from tolka.backends.cpu.kernels.replay import IS_OPEN
from tolka.backends.cpu.plan import Extent, Plan, Workspace
from tolka.models.layout import Layout, Room, Source
from tolka.search.model import Offers

_HYPOTHESES, _OFFERS, _WANTED = Extent.HYPOTHESES.value, Extent.OFFERS.value, Extent.WANTED.value


class CompiledModel:
    precision = "int8"

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._idle: list[Workspace] = []
        self._busy: list[Workspace] = []

    @contextmanager
    def _workspace(self) -> Iterator[Workspace]:
        """One that failed is not used again, since a helper may still be at work in it."""
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = Workspace(self.plan)
        workspace.board[IS_OPEN] = 1
        self._busy.append(workspace)
        try:
            yield workspace
        finally:
            workspace.board[IS_OPEN] = 0
            self._busy.remove(workspace)
        self._idle.append(workspace)

    def assist(self, number: int) -> int:
        busy = self._busy.copy()
        return busy[number % len(busy)].assist() if busy else 0

    @contextmanager
    def decoding(self, sources: Sequence[Source], room: Room) -> Iterator["_Decoding"]:
        source = Layout.of(sources)
        with self._workspace() as workspace:
            _measure(workspace, source)
            workspace.set(Extent.ALIGNED_LENGTH, source.grid.shape[1] if room.align else 0)
            workspace.set(Extent.ROOM, room.rows)
            workspace.set(Extent.STEPS, room.steps)
            workspace.set(Extent.SLOTS, room.slots)
            workspace.reserve("start", "step")
            _fill(workspace, ("start", "step"), source=source)
            workspace.run("start")
            yield _Decoding(workspace)

    def forced(self, sources: Sequence[Source], inputs: Sequence[list[int]], labels: np.ndarray) -> np.ndarray:
        """[N] the log-probability of each label, when the decoder reads `inputs`."""
        source, target = Layout.of(sources), Layout.of(inputs)
        with self._workspace() as workspace:
            _measure(workspace, source)
            workspace.set(Extent.TARGET_TOKENS, len(target.tokens))
            workspace.set(Extent.TARGET_LENGTH, target.grid.shape[1])
            workspace.reserve("forced")
            _fill(workspace, ("forced",), source=source, target=target)
            workspace.matrix("labels")[:, 0], workspace.matrix("banned")[:] = labels, True
            workspace.run("forced")
            return workspace.matrix("of_labels")[:, 0].copy()


def _fill(workspace: Workspace, programs: Sequence[str], **layouts: Layout) -> None:
    """Write those of the layouts' fields that the programs read."""
    for name in {name for program in programs for name in workspace.plan.program(program).named}:
        side, _, field = name.partition(".")
        if field:
            workspace.matrix(name).ravel()[:] = getattr(layouts[side], field).ravel()


def _measure(workspace: Workspace, source: Layout) -> None:
    workspace.set(Extent.SENTENCES, len(source.lengths))
    workspace.set(Extent.SOURCE_TOKENS, len(source.tokens))
    workspace.set(Extent.SOURCE_LENGTH, source.grid.shape[1])


class _Decoding:
    """Also its own prediction. A step holds the GIL only for these few lines."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._rows = workspace, 0
        self._parents, self._tokens = workspace.matrix("parents")[:, 0], workspace.matrix("last_tokens")[:, 0]
        self._attention = (
            workspace.matrix("attention") if "attention" in workspace.plan.named else self._parents[:, None][:, :0]
        )
        self._asked: tuple[int, int] | None = None
        self._banned: np.ndarray | None = None

    def step(self, parents: np.ndarray, tokens: np.ndarray) -> "_Decoding":
        self._rows = self._workspace.registers[_HYPOTHESES] = rows = len(tokens)
        self._parents[:rows], self._tokens[:rows] = parents, tokens
        self._workspace.run("step")
        return self

    @property
    def attention(self) -> np.ndarray:
        return self._attention[: self._rows]

    def best(self, count: int, banned: np.ndarray, wanted: np.ndarray | None = None) -> Offers:
        workspace, rows, asked = self._workspace, self._rows, (count, 0 if wanted is None else wanted.shape[1])
        if asked != self._asked:
            workspace.registers[_OFFERS], workspace.registers[_WANTED] = self._asked = asked
            workspace.reserve("best")
            self._offers = Offers(*map(workspace.matrix, Offers._fields))
        if banned is not self._banned:
            workspace.matrix("banned")[:, 0] = self._banned = banned
        if wanted is not None:
            workspace.matrix("wanted")[:rows] = wanted
        workspace.run("best")
        log_probabilities, tokens, of_wanted = self._offers
        return Offers(log_probabilities[:rows], tokens[:rows], of_wanted[:rows])

    def log_probabilities(self) -> np.ndarray:
        self._workspace.reserve("distribution")
        self._workspace.run("distribution")
        return self._workspace.matrix("distribution")[: self._rows]
