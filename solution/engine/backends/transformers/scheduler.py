"""Continuous batching: one loop whose every step serves all the sequences that are waiting.

transformers' own gives only the chosen token's log-probability, and has no seed for a request.
"""

import threading
import time
from collections import abc

import torch

from solution.engine.backends.transformers.runners import Runner
from solution.engine.backends.transformers.scoring import ScoredSequence
from solution.engine.backends.transformers.sequence import Chunk, Sequence
from solution.engine.contract import Deadline, EngineError, EngineLostError, Pace
from solution.errors import first_line

MOST_SEQUENCES = 64
# Up to this size a step is bound by reading the weights, so speculative tokens ride along for little.
_SPARE_TOKENS = 12
_HUNG_SECONDS = 60.0
_SMOOTHING = 0.15
_PACE_PROBE_TOKENS = 48


class Scheduler:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._arrived: list[Sequence] = []
        self._waiting: list[Sequence] = []
        self._running: list[Sequence] = []
        self._changed = threading.Condition()
        self._fault: Exception | None = None
        self._step_overdue: Deadline | None = None
        self.pace = Pace(0.0, 0.0)
        self._is_stopped = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Returns once the model is no longer in use."""
        with self._changed:
            self._is_stopped = True
            self._changed.notify()
        self._thread.join()

    def run(self, sequences: abc.Sequence[Sequence], deadline: Deadline) -> None:
        """Returns by the deadline, even in mid-step. What is not finished then is cancelled."""
        with self._changed:
            self._raise_if_lost()
            self._arrived += (s for s in sequences if not s.finished.is_set())
            self._changed.notify()
        try:
            for sequence in sequences:
                sequence.finished.wait(min(deadline.left, threading.TIMEOUT_MAX))
                self._raise_if_lost()
                if sequence.error:
                    raise sequence.error
        finally:
            for sequence in sequences:
                sequence.is_cancelled = True

    def measure_pace(self) -> None:
        """Time a short step and a long one. Later steps keep the figures current."""
        forever, seconds = Deadline.after(float("inf")), []
        for prompt in ((1,), (2,), (3,) * _PACE_PROBE_TOKENS):  # the first warms up
            started = time.monotonic()
            self.run([ScoredSequence(prompt, 0, [(1,)], forever)], forever)
            seconds.append(time.monotonic() - started)
        _, short, long = seconds
        self.pace = Pace(short, max(long - short, long / 8) / _PACE_PROBE_TOKENS)

    @torch.inference_mode()
    def _serve(self) -> None:
        try:
            while not self._is_stopped:
                with self._changed:
                    self._changed.wait_for(
                        lambda: self._arrived or self._waiting or self._running or self._is_stopped
                    )
                    self._waiting += self._arrived
                    self._arrived = []
                self._step()
        except Exception as error:
            # After running out of memory or a device fault, the KV cache cannot be trusted.
            with self._changed:
                self._fault = error
                for sequence in (*self._arrived, *self._waiting, *self._running):
                    sequence.finished.set()

    def _step(self) -> None:
        self._waiting = [sequence for sequence in self._waiting if not sequence.is_cancelled]
        for sequence in [sequence for sequence in self._running if sequence.is_cancelled]:
            self._retire(sequence)
        if not (chunks := self._schedule()):
            return
        started, tokens = time.monotonic(), sum(len(chunk.tokens) for chunk in chunks)
        self._step_overdue = Deadline.after(_HUNG_SECONDS + 4 * tokens * self.pace.token_seconds)
        logits = self._runner.forward(chunks)
        ended = [c.sequence for c, rows in zip(chunks, logits, strict=True) if _advance(c, rows)]
        self._step_overdue = None
        self._record_pace(tokens, time.monotonic() - started)
        for sequence in ended:
            self._retire(sequence)
            sequence.finished.set()

    def _schedule(self) -> list[Chunk]:
        """Every decoding sequence, and then as much prefill as fits, earliest deadline first."""
        decoding = [sequence for sequence in self._running if sequence.is_decoding]
        others = [s for s in (*self._running, *self._waiting) if not s.is_decoding]
        room = self._runner.step_tokens
        spare = _SPARE_TOKENS - sum(sequence.pending for sequence in (*decoding, *others))
        chunks: list[Chunk] = []
        may_start = True
        for sequence in (*decoding, *sorted(others, key=lambda other: other.deadline.at)):
            if room <= 0:
                break
            if sequence in self._waiting and not (may_start := may_start and self._start(sequence)):
                continue
            if not sequence.is_decoding:
                self._runner.skip_cached(sequence)
            guesses = spare // max(1, len(decoding)) if self._runner.batches else 0
            chunks.append(sequence.next_chunk(room, guesses))
            self._runner.reserve(chunks[-1])
            room -= len(chunks[-1].tokens)
        return chunks

    def _start(self, sequence: Sequence) -> bool:
        if len(self._running) >= MOST_SEQUENCES or not self._runner.start(sequence, self._running):
            return False
        self._waiting.remove(sequence)
        self._running.append(sequence)
        return True

    def _retire(self, sequence: Sequence) -> None:
        self._runner.release(sequence)
        self._running.remove(sequence)

    def _record_pace(self, tokens: int, seconds: float) -> None:
        """A step corrects whichever of the two figures explains most of its time."""
        step, token = self.pace.step_seconds, self.pace.token_seconds
        error = _SMOOTHING * (seconds - step - tokens * token)
        if tokens * token > step:
            self.pace = Pace(step, token + error / tokens)
        else:
            self.pace = Pace(step + error, token)

    def _raise_if_lost(self) -> None:
        if self._fault:
            raise EngineLostError(f"{type(self._fault).__name__}: {first_line(self._fault)}")
        if (overdue := self._step_overdue) and overdue.passed:
            raise EngineLostError("the model hung")


def _advance(chunk: Chunk, logits: torch.Tensor) -> bool:
    """A fault in one sequence's grammar, sampling or listener ends that sequence alone."""
    sequence = chunk.sequence
    try:
        is_done = sequence.advance(chunk, logits)
    except Exception as error:
        is_ours = isinstance(error, EngineError)
        sequence.error = error if is_ours else EngineError(f"decoding failed: {first_line(error)}")
        return True
    sequence.steps += 1
    sequence.computed_tokens += sequence.computed - chunk.start
    return is_done
