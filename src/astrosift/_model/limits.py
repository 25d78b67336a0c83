"""Old names, until their last users have moved."""

from .._running.status import Limits as Limits
from .._running.status import beyond_limits as beyond_limits
