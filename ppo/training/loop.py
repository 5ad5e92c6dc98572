"""The training loop: iterate, log, save, and stop safely."""

from collections import deque
from contextlib import ExitStack, closing
from pathlib import Path

import torch

from ppo.faults import FaultWatch, TrainingStopped
from ppo.references import latest_checkpoint
from ppo.trainer import ReadLogs, Trainer
from ppo.training.pace import Pace
from ppo.training.progress import Progress
from ppo.training.run_folder import RunFolder, open_run_folder
from ppo.training.signals import deferred_signals
from wheelleg_gym.errors import InputError


class Loop:
    """Every rank runs the same loop and reaches the same decisions; only the leading one has a folder and a bar."""

    def __init__(self, trainer: Trainer, command: str, launched: float) -> None:
        self._trainer, self._command = trainer, command
        self._last = trainer.iteration + trainer.plan.iterations
        self._faults = FaultWatch(trainer.plan.agent.fault_patience)
        self._pace = Pace(launched, trainer.samples_per_iteration)
        self._unread: deque[tuple[int, ReadLogs]] = deque()
        self._progress: Progress | None = None
        self.folder: RunFolder | None = None
        self.signals: list[int] = []

    @property
    def remaining(self) -> int:
        return self._last - self._trainer.iteration

    def run(self, log_dir: Path | None) -> None:
        """Train until the last iteration or a signal, and leave a checkpoint of that moment."""
        trainer, plan = self._trainer, self._trainer.plan
        with ExitStack() as stack:
            self.signals = stack.enter_context(deferred_signals())
            if trainer.ranks.leads:
                source = plan.source.path if plan.source else None
                self.folder = stack.enter_context(open_run_folder(log_dir, plan.spec.name, source, trainer.iteration))
                print(f"Run folder: {self.folder.path}", flush=True)
                self._progress = stack.enter_context(closing(Progress(trainer.iteration, self._last)))
            try:
                self._train()
            except (InputError, TrainingStopped) as error:
                stack.close()  # lets a save in progress end
                latest = latest_checkpoint(self.folder.path) if self.folder else None
                raise TrainingStopped(f"{error}. The last good checkpoint is {latest}" if latest else error) from error

    def _train(self) -> None:
        trainer, agent = self._trainer, self._trainer.plan.agent
        if self.folder:
            self.folder.write_settings(trainer.plan.spec.config, agent)
        self._save(unless_present=True)  # from here on the folder can always be resumed
        save_due = stopping = False
        while not stopping:
            read_logs = trainer.iterate()
            self._unread.append((trainer.iteration, read_logs))
            stopping = trainer.ranks.any(bool(self.signals)) or not self.remaining
            save_due |= trainer.iteration % agent.save_interval == 0
            # Reading one iteration late keeps a GPU busy while the host logs.
            late = trainer.ranks.device.type == "cuda" and self._pace.warm and not (stopping or save_due)
            while len(self._unread) > late:
                self._log(*self._unread.popleft())
            if stopping or (save_due and not self._faults.active):
                self._save()
                save_due = False
        if self.folder:
            self.folder.finish_saving()
            self.folder.write_summary(self._summary())

    def _log(self, iteration: int, read_logs: ReadLogs) -> None:
        logs = read_logs()
        self._pace.tick()
        logs["Perf/total_fps"] = self._trainer.samples_per_iteration / self._pace.seconds_per_iteration
        new_faults = self._faults.note(logs)
        if self.folder and self._progress:
            self.folder.finish_saving(wait=False)
            self.folder.events.write(iteration, logs)
            self._progress.show(iteration, logs, (self._last - iteration) * self._pace.seconds_per_iteration)
            for source in new_faults:
                self._progress.say(f"warning: non-finite values from {source} in iteration {iteration}; see Faults/")
        self._faults.stop_if_persistent()

    def _save(self, unless_present: bool = False) -> None:
        checkpoint = self._trainer.checkpoint(self._command)
        if self.folder and not (unless_present and latest_checkpoint(self.folder.path)):
            self.folder.save(checkpoint)

    def _summary(self) -> dict[str, object]:
        trainer, device = self._trainer, self._trainer.ranks.device
        summary = {
            "task": trainer.plan.spec.name,
            "command": self._command,
            "backend": trainer.plan.backend,
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
            **vars(trainer.tuning),
            "ranks": trainer.ranks.size,
            "num_envs": trainer.task.num_envs,
            "last_iteration": trainer.iteration,
            **self._pace.summary(),
            "faults": dict(self._faults.totals),
        }
        if device.type == "cuda":
            summary["peak_gpu_bytes"] = torch.cuda.max_memory_reserved(device)
        return summary
