"""The training loop: the schedule, validation, checkpoints and stopping."""

import importlib.util
import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.progress import TextColumn
from torch import Tensor

from tolka.errors import TolkaError
from tolka.progress import progress_bar
from tolka.storage.folder import METRICS, write_bytes
from tolka.training.mixture import STAGES
from tolka.training.output import TENSORBOARD, metrics_of
from tolka.training.preparing import Prepared
from tolka.training.recipe import rate_factor
from tolka.training.request import Request
from tolka.training.scheduled_sampling import chance_of_truth
from tolka.training.trainer import Trainer
from tolka.training.validation import quick_chrf
from tolka.translation.translator import Translator

log = logging.getLogger(__name__)
VALIDATIONS = 16
CLEARLY_WORSE = 1.02
CHECKPOINT_SECONDS, SAVE_RATIO = 60.0, 30  # between checkpoints: at least so long, and so many times as long as a save
TALLY_STEPS = 10  # between looks at the loss, each of which waits for a GPU
MOST_SKIPPED = 30  # updates in a row


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM let the update finish; a second one acts at once."""
    asked = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def ask(*_: object) -> None:
        asked.set()
        restore()

    before = {number: signal.signal(number, ask) for number in numbers}
    try:
        yield asked
    finally:
        restore()


class Loop:
    def __init__(
        self,
        trainer: Trainer,
        request: Request,
        prepared: Prepared,
        translator_of: Callable[[dict[str, Tensor]], Translator],
    ) -> None:
        """`translator_of` makes a translator from some weights of the trainer's network."""
        self.trainer, self.request, self.translator_of = trainer, request, translator_of
        self.stores, self.mixture, self.back_translation = prepared.stores, prepared.mixture, prepared.back_translation
        self.checkpoint = checkpoint = prepared.checkpoint
        self.plan, self.at = checkpoint.plan, checkpoint.position
        self.at.batching = trainer.batching
        self.origin = request.started - self.at.seconds
        self.best = checkpoint.tensors.get("best")  # the weights at the best validation
        self._best_chrf: float | None = None
        if checkpoint.tensors:
            trainer.optimiser.restore(checkpoint.tensors)
        self._loss, self._skipped = float("nan"), 0
        self.back_translation.restore(checkpoint.tensors)
        if self.plan.optimisation.copying:
            self.mixture.teach_copying(self.plan.optimisation.copying, trainer.seed)
        self._begin_epoch()

    def _begin_epoch(self) -> None:
        at = self.at
        made = self.back_translation.pairs(self.mixture.made_tokens(1), at.epoch)
        self._store = self.mixture.epoch(at.epoch, self.trainer.seed, STAGES[at.stage], made)
        self._batches = self.trainer.batches(self._store, at.epoch)
        at.batch = min(at.batch, len(self._batches) - 1)  # a new stage, or format 1, may cut the epoch otherwise

    def _begin_stage(self, number: int) -> None:
        """The rest of the epoch comes from the new stage's mixture."""
        at, unpaired = self.at, self.back_translation
        ends = STAGES[number + 1].begins if number + 1 < len(STAGES) else 1.0
        wanted = self.mixture.made_tokens((at.epoch + at.batch / len(self._batches)) * (ends / at.progress - 1))
        known = self.trainer.shortlist.known if self.trainer.shortlist else None
        unpaired.made = self.trainer.team.from_leader(
            lambda: unpaired.translate(self._translator(self._latest()).engine, wanted, number, known)
        )
        at.stage, at.worse = number, 0
        self._begin_epoch()

    def _update(self) -> int:
        """Learn from the next batch, and give its count of target tokens."""
        at, learning, pairs = self.at, self.plan.optimisation, self._batches[self.at.batch]
        truth = chance_of_truth(learning.scheduled_sampling, at.progress, learning.sampling_floor)
        rate = learning.learning_rate * rate_factor(at.step, at.progress)
        self.trainer.update(self._store, pairs, at.step, rate, truth)
        tokens = self.trainer.labels_in(self._store.lengths[pairs])
        at.step, at.batch = at.step + 1, at.batch + 1
        if at.batch == len(self._batches):
            at.epoch, at.batch = at.epoch + 1, 0
            self._begin_epoch()
        return tokens

    def run(self, deadline: float | None) -> None:
        """Train until a limit is reached, or `deadline`, or a signal, which leaves the progress below 1."""
        at, trainer, unread = self.at, self.trainer, 0
        began, began_at, spent_before = time.monotonic(), at.progress, at.training_seconds
        next_save = began + max(CHECKPOINT_SECONDS, SAVE_RATIO * self.save())
        bar = progress_bar("Training", TextColumn("{task.fields[figures]}"))
        bar.disable = bar.disable or not log.isEnabledFor(logging.INFO)
        with _stop_requests() as asked, bar:
            task = bar.add_task("", total=1, figures="")
            while at.progress < 1:
                stage = sum(each.begins <= at.progress for each in STAGES) - 1
                if self.back_translation and stage > at.stage:
                    self._begin_stage(stage)
                unread += self._update()
                now, before = time.monotonic(), at.progress
                by_time = began_at + (1 - began_at) * (now - began) / max(deadline - began, 1e-9) if deadline else 0
                by_epochs = (at.epoch + at.batch / len(self._batches)) / self.plan.epochs if self.plan.epochs else 0
                by_steps = at.step / self.plan.steps if self.plan.steps else 0
                at.progress, stops = trainer.team.highest(min(max(by_time, by_epochs, by_steps), 1.0), asked.is_set())
                validates = int(at.progress * VALIDATIONS) > int(before * VALIDATIONS)
                if validates or stops or at.step % TALLY_STEPS == 0:
                    self._read_loss(unread)
                    at.tokens = at.tokens + unread
                    at.training_seconds = spent_before + time.monotonic() - began
                    unread = 0
                    figures = f"loss {self._loss:.2f}, {at.tokens / at.training_seconds:,.0f} tokens/s"
                    bar.update(task, completed=at.progress, figures=figures)
                if validates:
                    self._validate(quietly=not bar.disable)
                if stops and at.progress < 1:
                    self.save()
                    return
                if now > next_save and not unread:
                    next_save = now + max(CHECKPOINT_SECONDS, SAVE_RATIO * self.save())

    def _read_loss(self, tokens: int) -> None:
        loss, good, skipped = self.trainer.read_tally()
        self._skipped = skipped + (0 if good else self._skipped)
        if good:
            self._loss = loss / tokens * (good + skipped) / good
        if self._skipped >= MOST_SKIPPED or (self.at.progress >= 1 and self._skipped and not good):
            raise self._diverged()
        if skipped and good:
            log.warning(f"Skipped {skipped} update{'s' * (skipped > 1)} whose loss was not finite")

    def _diverged(self) -> TolkaError:
        rate = self.plan.optimisation.learning_rate
        return TolkaError(
            f"Training diverged by update {self.at.step}, and no model was saved. "
            f"Start again with --overwrite and a --learning-rate well below {rate:g}."
        )

    def _validate(self, quietly: bool) -> None:
        at, loss = self.at, self.trainer.validate(self.stores.valid.head(self.plan.validation_tokens))
        loss = self.trainer.team.highest(loss)[0]
        if not loss < 1000:
            raise self._diverged()
        at.worse = at.worse + 1 if self._is_worse(loss) else 0
        speed = at.tokens / at.training_seconds
        at.history.append(
            {
                "step": at.step,
                "seconds": round(time.monotonic() - self.origin, 2),
                "tokens": at.tokens,
                "train_loss": round(self._loss, 4),
                "valid_loss": loss,
                "tokens_per_second": round(speed),
            }
        )
        if not quietly:
            log.info(
                f"{at.progress:4.0%}  update {at.step:,}  loss {self._loss:.2f}  validation {loss:.2f}  "
                f"{speed:,.0f} tokens/s"
            )
        if self.trainer.team.leads:
            write_bytes(self.checkpoint.place / METRICS, metrics_of(at))
            _to_tensorboard(self.checkpoint.place, at.history[-1])
            if self.request.on_validation:
                self.request.on_validation(dict(at.history[-1]))
        awaits_pairs = self.back_translation and not at.stage
        if at.progress < 1 and not awaits_pairs and at.worse >= self.request.settings.patience:
            log.info(
                f"Stopping early: the last {at.worse} validations were worse than the best, whose weights are kept"
            )
            at.progress = 1.0

    def _is_worse(self, loss: float) -> bool:
        """Compare the latest weights with the best, and keep them if they are better.

        On a small corpus the loss turns long before translations stop improving, so they must have got worse too.
        """
        lowest = min((entry["valid_loss"] for entry in self.at.history), default=math.inf)
        if self.best is None or loss < lowest:
            self.best, self._best_chrf = self._latest(), None
        elif loss > CLEARLY_WORSE * lowest:
            if self._best_chrf is None:
                self._best_chrf = self._chrf(self.best)
            chrf = self._chrf(latest := self._latest())
            if chrf <= self._best_chrf:
                return chrf * CLEARLY_WORSE <= self._best_chrf
            self.best, self._best_chrf = latest, chrf
        return False

    def _latest(self) -> Tensor:
        return self.trainer.optimiser.master.to("cpu", copy=True)

    def _translator(self, flat: Tensor) -> Translator:
        return self.translator_of(self.trainer.optimiser.named(self.trainer.network, flat))

    def _chrf(self, flat: Tensor) -> float:
        return self.trainer.team.highest(quick_chrf(self._translator(flat), self.stores.offered))[0]

    def weights(self) -> dict[str, Tensor]:
        """The latest weights, or the best if those are clearly better."""
        flat = self.best if self.best is not None and self.at.worse else self._latest()
        return self.trainer.optimiser.named(self.trainer.network, flat)

    def save(self) -> float:
        """Write the checkpoint, and return the seconds that it took."""
        start = time.monotonic()
        if self.trainer.team.leads:
            if not self.trainer.optimiser.master.sum().isfinite():
                raise self._diverged()
            self.at.seconds = start - self.origin
            tensors = self.trainer.optimiser.state() | self.back_translation.state() if self.at.step else {}
            self.checkpoint.tensors = tensors | ({} if self.best is None else {"best": self.best})
            self.checkpoint.write()
        return time.monotonic() - start


def _to_tensorboard(place: Path, entry: dict[str, float]) -> None:
    if importlib.util.find_spec("tensorboard"):
        from torch.utils.tensorboard import SummaryWriter

        with SummaryWriter(str(place / TENSORBOARD), purge_step=int(entry["step"])) as writer:
            for name in ("train_loss", "valid_loss", "tokens_per_second"):
                writer.add_scalar(name, entry[name], entry["step"])
