"""Old names, until their last users have moved."""

from typing import Any

from . import workers
from .workers import Done as Done


def Task(*parts: Any) -> Any:
    """Return a pipeline and what prepares each source."""
    return parts


def Job(name: str, key: str, task: Any, finish: Any) -> Any:
    """Return a job."""
    return workers.Job(name, key, task[0], task[1], finish)
