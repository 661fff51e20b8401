"""A parallel `map` over forked processes, which inherit the plan instead of receiving a copy."""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import IO, Any, NamedTuple
lazy import fcntl
lazy import pickle
lazy import select

_BATCH_SIZE = 48
_QUEUED_BATCHES = 3  # For each child, so that it has work while its parent computes a batch.
_MAX_PENDING_BATCHES = 24  # Bounds the results that wait for an earlier batch.
_REQUEST_BYTES = 8
_PIPE_BYTES = 1 << 20  # Holds the queued batches' results, so that a child does not wait for its parent after each.
_MIN_ITEMS_PER_PROCESS = 1000  # With `_BATCH_SIZE`. A fork costs about as much as a few hundred items.
_MAX_PROCESSES = 4  # Parsing is serial, so more would add memory and little speed.


def get_max_processes() -> int:
    """Return the number of processes to use: 1 except on Linux, which has CPU affinity and a safe `fork`."""
    return min(len(os.sched_getaffinity(0)), _MAX_PROCESSES) if hasattr(os, "sched_getaffinity") else 1


def choose_process_count(max_processes: int, item_count: int) -> int:
    return max(1, min(max_processes, item_count // _MIN_ITEMS_PER_PROCESS))


class _Worker(NamedTuple):
    """The parent's ends of the pipes to a child, which answers requests in order."""

    requests: IO[bytes]
    results: IO[bytes]

    def request_batch(self, start: int) -> None:
        self.requests.write(start.to_bytes(_REQUEST_BYTES))

    def has_result(self) -> bool:
        poller = select.poll()
        poller.register(self.results, select.POLLIN)
        return bool(poller.poll(0))

    def receive_batch(self) -> Any:
        """Return the next batch, or None if the child has failed or could not start."""
        with suppress(EOFError, pickle.UnpicklingError):
            return pickle.load(self.results)
        return None


@contextmanager
def _open_pipe() -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    read_descriptor, write_descriptor = os.pipe()
    with suppress(OSError, AttributeError):  # Only Linux can enlarge a pipe.
        fcntl.fcntl(write_descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    # A larger read buffer would hide a result from `poll`.
    with os.fdopen(read_descriptor, "rb", _REQUEST_BYTES) as reader, os.fdopen(write_descriptor, "wb", 0) as writer:
        yield reader, writer


@contextmanager
def _fork_worker(compute_batch: Callable[[int], object]) -> Iterator[_Worker]:
    """Yield a child that runs `compute_batch` on request."""
    with _open_pipe() as (request_reader, request_writer), _open_pipe() as (result_reader, result_writer):
        child_pid = None
        with suppress(OSError):
            child_pid = os.fork()
        if child_pid == 0:
            try:
                gc.freeze()  # Collecting the parent's garbage could close its files.
                request_writer.close()
                result_reader.close()
                with os.fdopen(result_writer.fileno(), "wb") as results:
                    for request in iter(partial(request_reader.read, _REQUEST_BYTES), b""):
                        pickle.dump(compute_batch(int.from_bytes(request)), results, pickle.HIGHEST_PROTOCOL)
                        results.flush()
            finally:
                os._exit(0)  # A normal exit would flush the parent's buffers and delete its temporary files.
        result_writer.close()  # `request_reader` stays open, so that a request to a dead child raises no SIGPIPE.
        try:
            yield _Worker(request_writer, result_reader)
        finally:
            with suppress(ProcessLookupError, ChildProcessError):  # The caller may ignore SIGCHLD.
                if child_pid:
                    os.kill(child_pid, signal.SIGKILL)
                    os.waitpid(child_pid, 0)


def _iter_batches[R](
    compute_batch: Callable[[int], list[R]], starts: deque[int], workers: list[_Worker]
) -> Iterator[list[R]]:
    """Yield the batches at `starts`, in order. This process computes one whenever it would wait for `workers`."""
    idle_slots = workers * _QUEUED_BATCHES
    pending: deque[tuple[int, _Worker | list[R] | None]] = deque()
    while starts or pending:
        while starts and idle_slots:
            pending.append((starts[0], worker := idle_slots.pop()))
            worker.request_batch(starts.popleft())
        is_waiting = not pending or (isinstance(source := pending[0][1], _Worker) and not source.has_result())
        if is_waiting and starts and len(pending) < _MAX_PENDING_BATCHES:
            start, batch = starts.popleft(), None
            with suppress(Exception):  # It is raised again in its turn, unless an earlier batch raises.
                batch = compute_batch(start)
            pending.append((start, batch))
            continue
        start, source = pending.popleft()
        batch = source.receive_batch() if isinstance(source, _Worker) else source
        if batch and isinstance(source, _Worker):
            idle_slots.append(source)
        yield batch or compute_batch(start)


def start_in_child[R](function: Callable[[], R]) -> Callable[[], R]:
    """Start `function` in a child, and return a function that waits for its result, to be called at most once.

    As in `parallel_map`, a result that the child does not deliver is computed here.
    """
    stack = ExitStack()
    worker = stack.enter_context(_fork_worker(lambda _: [function()]))
    worker.request_batch(0)

    def wait_for_result() -> R:
        with stack:
            results: list[R] | None = worker.receive_batch()
        return results[0] if results else function()

    return wait_for_result


def parallel_map[T, R](
    function: Callable[[T], R], items: Sequence[T], processes: int, *, batch_size: int = _BATCH_SIZE
) -> Generator[R]:
    """Yield `function(item)` for `items`, in order. `function` must have no side effects and picklable results.

    A batch that a child does not deliver is computed here, so errors and results are those of one process. A larger
    `batch_size` suits cheaper items, and raises the number of them that is worth a fork.
    """
    if (processes := choose_process_count(processes, len(items) * _BATCH_SIZE // batch_size)) == 1:
        yield from map(function, items)
        return

    def compute_batch(start: int) -> list[R]:
        return list(map(function, items[start : start + batch_size]))

    with ExitStack() as stack:
        workers = [stack.enter_context(_fork_worker(compute_batch)) for _ in range(processes - 1)]
        for batch in _iter_batches(compute_batch, deque(range(0, len(items), batch_size)), workers):
            yield from batch
