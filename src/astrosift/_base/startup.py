"""Settings for the processes that astrosift itself starts."""

import atexit
import gc


def collect_garbage_seldom() -> None:
    """Save the second that collecting among the libraries adds to start and to exit."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
