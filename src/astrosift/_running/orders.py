"""Asking the surveys that answer in bulk, before sources go to the workers."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from .._base.exceptions import SourceError
from .._input.catalog import UnreadableRow
from .outcome import attempt
from .pipeline import Pipeline
from .source_run import Order

SOURCES_PER_REQUEST = 2048


def asks_in_bulk(pipeline: Pipeline) -> bool:
    """Return whether any of a pipeline's surveys does."""
    return any(survey.asks_in_bulk for survey in pipeline.surveys.values())


def with_bulk_replies(pipeline: Pipeline, orders: Sequence[Order]) -> list[Order]:
    """Return the orders with what those surveys have for them."""
    orders = list(orders)
    for key, survey in pipeline.surveys.items():
        if not survey.asks_in_bulk:
            continue
        stage = f"the survey {type(survey).__name__}"
        served = [
            row
            for row, order in enumerate(orders)
            if not isinstance(order.source, UnreadableRow)
            and attempt(stage, functools.partial(survey.serves, order.source)) is True
        ]
        if not served:
            continue
        sources = [orders[row].source for row in served]
        replies = attempt(stage, functools.partial(survey.fetch_many, sources))
        if isinstance(replies, SourceError):
            replies = [replies] * len(served)
        for row, reply in zip(served, replies, strict=True):
            orders[row] = replace(
                orders[row], fetched={**orders[row].fetched, key: reply}
            )
    return orders
