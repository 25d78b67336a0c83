"""A training loop that shows progress, and resumes exactly where it stopped."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from astrosift import progress


def run_epochs(
    model: Any,
    batch: Callable[[np.ndarray], tuple[Any, ...]],
    examples: int,
    *,
    epochs: int,
    batch_size: int,
    seed: int | None,
    checkpoint: Path | None = None,
) -> None:
    """Train a compiled Keras model. ``batch`` gives the inputs and targets of rows."""
    model.optimizer.build(model.trainable_variables)
    variables = [*model.trainable_variables, *model.optimizer.variables]
    file, done = checkpoint and Path(checkpoint, "epoch.npz"), 0
    if file and file.exists():
        with np.load(file) as saved:
            done = int(saved["done"])
            for index, variable in enumerate(variables):
                variable.assign(saved[f"arr_{index}"])
    seeds = np.random.SeedSequence(seed).spawn(epochs)
    bar = progress(range(done, epochs), desc="Epochs", leave=False)
    for epoch in bar:
        order = np.random.default_rng(seeds[epoch]).permutation(examples)
        for start in range(0, examples, batch_size):
            model.train_on_batch(*batch(order[start : start + batch_size]))
        if file:
            unfinished = file.with_name("unfinished.npz")
            np.savez(unfinished, *(one.numpy() for one in variables), done=epoch + 1)
            unfinished.replace(file)
