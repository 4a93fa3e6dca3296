"""One life of a worker process, as its parent sees it."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from multiprocessing import Pipe
from typing import Any

_STANDARD_ERROR = 2
# oneDNN keeps a kernel for each of 1,024 shapes by default, and every prompt length is a new shape.
_LEAN_MEMORY = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "96", "LRU_CACHE_CAPACITY": "96"}
# glibc would hand each large tensor back to the kernel, and fault it in again for the next layer.
_REUSED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
# Not multiprocessing's own start, which would run the caller's main script a second time.
_START = "from solution.engine.supervision.worker import main; main()"


class WorkerProcess:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._connection, far_end = Pipe()
        lifeline, self._lifeline = os.pipe()
        search_path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(far_end.fileno()), str(lifeline)],
            pass_fds=(far_end.fileno(), lifeline),
            env={
                **_LEAN_MEMORY,
                **_REUSED_MEMORY,
                **os.environ,
                "PYTHONPATH": search_path,
                **environment,
            },
            stdin=subprocess.DEVNULL,
            stdout=_STANDARD_ERROR,
            start_new_session=True,
        )
        far_end.close()
        os.close(lifeline)
        # A hung worker stops reading, and a caller must not block on its full socket.
        self._outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._sender = threading.Thread(target=self._send_queued, daemon=True)
        self._sender.start()

    def send(self, message: Any) -> None:
        self._outbox.put(message)

    def receive(self, timeout: float) -> Any | None:
        """The next message, or None if none came in time. Raises EOFError once the worker is dead."""
        try:
            if self._connection.poll(timeout):
                return self._connection.recv()
        except OSError as error:
            raise EOFError from error
        if self._process.poll() is not None and not self._connection.poll():
            raise EOFError
        return None

    def kill(self) -> str:
        """Kill the worker and all that it started, and say how it ended."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        code = self._process.wait()
        self._outbox.put(None)
        self._sender.join(1)
        self._connection.close()
        os.close(self._lifeline)
        if code == -signal.SIGKILL:
            return "it was killed, perhaps for lack of memory"
        return f"signal {-code}" if code < 0 else f"exit code {code}"

    def _send_queued(self) -> None:
        with contextlib.suppress(OSError):
            for message in iter(self._outbox.get, None):
                self._connection.send(message)
