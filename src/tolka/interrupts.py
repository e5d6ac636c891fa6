"""Ctrl-C that always ends a command."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

GRACE_SECONDS = 2.0
INTERRUPTED = 130  # the exit status
SHOW_CURSOR = b"\x1b[?25h\n"  # a progress bar hides it


@contextmanager
def stopping_promptly() -> Iterator[None]:
    """For a command that loses nothing if it is killed, which it is if Ctrl-C has not ended it in a moment.

    Python drops a KeyboardInterrupt that strikes in a finaliser or a callback from C, a library may turn it into
    another error, and tidying up waits for any thread that is compiling.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:  # ignored, as under nohup &
        yield
        return
    deadline = threading.Timer(GRACE_SECONDS, _exit_now)

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        deadline.start()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        deadline.cancel()
        if signal.signal(signal.SIGINT, signal.default_int_handler) is not interrupt:
            raise KeyboardInterrupt


def _exit_now() -> None:
    if sys.stderr.isatty():
        os.write(sys.stderr.fileno(), SHOW_CURSOR)
    os._exit(INTERRUPTED)
