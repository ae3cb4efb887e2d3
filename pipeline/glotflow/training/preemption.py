"""Deferred handling of the signals with which a scheduler or a user stops a job."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


@contextmanager
def defer_stop_signals() -> Iterator[list[int]]:
    """Yield a list that collects the `STOP_SIGNALS` received, so that the step can be finished and saved."""
    received_signals: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield received_signals
        return

    def record_signal(signal_number: int, frame: FrameType | None) -> None:
        received_signals.append(signal_number)

    previous_handlers = {
        stop_signal: signal.signal(stop_signal, record_signal) for stop_signal in STOP_SIGNALS
    }
    try:
        yield received_signals
    finally:
        for stop_signal, handler in previous_handlers.items():
            signal.signal(stop_signal, handler)
    if received_signals:  # The signal arrived after the last step had checked for one.
        signal.raise_signal(received_signals[0])
