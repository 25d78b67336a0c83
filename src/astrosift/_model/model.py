"""A trained recipe."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from .._base.files import atomic_path, check_output
from .._data.source import Source
from .._recipe.recipe import Recipe
from .._registry.registry import registry
from .._running.pipeline import Outcome, Pipeline, verdict
from .._stages.classifier import stack_arrays
from . import file
from .calibration import Calibration
from .card import model_card
from .head import Head, gather, misfit, restore
from .seen import Seen
from .vote import decide, mean_probabilities

Row = dict[str, Any]
Answers = dict[str, np.ndarray]


@dataclass(eq=False, repr=False)
class Model:
    """A recipe with trained weights, calibration, valid range and card.

    Get one from `train` or `Model.load`, and use it with `classify`.

    Attributes
    ----------
    recipe : Recipe
        How it prepares and judges a source.
    limits : dict
        The least and greatest value of each measured column that bounds it.
    training : dict
        A summary of what it learned from, and how its figures were measured.
    held_out : `~astropy.table.Table` or None
        The answers behind `figures`. Only a model that `train` returns has them.

    Examples
    --------
    >>> Model.load("red-giant").recipe.classes
    ['RGB', 'HeB']
    """

    recipe: Recipe
    heads: dict[str, Head]
    calibration: Calibration
    limits: dict[str, tuple[float, float]]
    training: dict[str, Any]
    metrics: list[Row]
    seen: Seen
    held_out: Table | None = field(default=None, kw_only=True)

    @classmethod
    def load(cls, model: "str | Path | Model") -> "Model":
        """Return the model with this registered name, or in this file.

        Nothing in the file is run or unpickled.
        """
        if isinstance(model, Model):
            return model
        path = registry().locate("model", model)
        with file.opened(path) as (manifest, arrays, content):
            recipe = Recipe.from_dict(manifest["recipe"])
            loaded = cls(
                recipe,
                {
                    name: _load_head(recipe, name, saved, arrays)
                    for name, saved in manifest["heads"].items()
                },
                Calibration(**manifest["calibration"]),
                {name: (low, high) for name, (low, high) in manifest["limits"].items()},
                manifest["training"],
                manifest["figures"],
                Seen(
                    frozenset(manifest["trained_names"]),
                    arrays["trained_directions"],
                    arrays.get("trained_files", np.empty((0, 2), np.int64)),
                ),
            )
        loaded._content = content
        return loaded

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model to one file, whole or not at all."""
        path = Path(path).expanduser()
        check_output(path, overwrite=overwrite)
        with atomic_path(path) as temporary:
            temporary.write_bytes(self._content)

    @functools.cached_property
    def checksum(self) -> str:
        """The SHA-256 of its file."""
        return hashlib.sha256(self._content).hexdigest()

    @property
    def figures(self) -> Table:
        """Its metrics on held-out objects, laid out as `Evaluation.metrics`."""
        return Table(rows=self.metrics) if self.metrics else Table()

    @property
    def card(self) -> str:
        """Its data, credit, valid range and measured figures, as text."""
        return model_card(self)

    @functools.cached_property
    def pipeline(self) -> Pipeline:
        """The surveys and steps that feed its classifiers."""
        return Pipeline(self.recipe, self.recipe.fed_views)

    def was_trained_on(self, source: Source) -> bool:
        """Return whether it learned from this object, by name, position or file."""
        return source in self.seen

    def judge(self, outcomes: Sequence[Outcome]) -> list[Row]:
        """Return the results of sources that have been through `pipeline`."""
        stops = [dict(outcome.stops) for outcome in outcomes]
        refusals = [beyond_limits(self.limits, outcome.columns) for outcome in outcomes]
        answers: list[Answers] = [{} for _ in outcomes]
        for name, head in self.heads.items():
            examples = {}
            for index, outcome in enumerate(outcomes):
                example = gather(outcome, name, self.recipe.learners[name].inputs)
                if reason := misfit(example, head.shapes):
                    stops[index][name] = "failed", reason
                elif example and not refusals[index]:
                    examples[index] = example
            for index, answer in zip(
                examples, head.predict([*examples.values()]), strict=True
            ):
                if isinstance(answer, str):
                    stops[index][name] = "out_of_range", answer
                else:
                    answers[index][name] = answer
        return list(map(self._row, outcomes, answers, stops, refusals))

    def explain(self, outcome: Outcome) -> dict[str, np.ndarray]:
        """Return, for each view that can, a map of what its classifier looked at."""
        maps: dict[str, np.ndarray] = {}
        for name in filter(self.heads.get, self.recipe.voters):
            head, inputs = self.heads[name], self.recipe.views[name].inputs
            example = gather(outcome, name, inputs)
            if example and not misfit(example, head.shapes):
                for key, one in head.classifier.explain(
                    stack_arrays([example], head.shapes)
                ).items():
                    maps.setdefault(key.split(".")[0] if inputs else name, one[0])
        return maps

    def _row(
        self,
        outcome: Outcome,
        answers: Answers,
        stops: dict[str, tuple[str, str]],
        refusal: str,
    ) -> Row:
        recipe = self.recipe
        row = outcome.columns | {"notes": outcome.notes}
        voters = [name for name in recipe.voters if name in answers]
        if refusal:
            stops = stops | {"": ("out_of_range", refusal)}
        if not voters or any(status == "failed" for status, _ in stops.values()):
            status, reason = verdict(
                stops.values() or [("no_data", "no view has data")]
            )
            return row | {"status": status, "reason": reason}

        absent = np.full(len(recipe.classes), np.nan)
        ballots = {name: answers.get(name, absent)[None] for name in recipe.voters}
        combined = self.calibration(mean_probabilities(recipe, ballots))
        (winner,), (tied,) = decide(recipe, ballots, combined)
        label = recipe.classes[winner]
        row |= {"status": "ok", "label": label, "views": " ".join(voters)}
        row |= {"tied": bool(tied)}
        row |= _by_class(recipe.classes, combined[0], "")
        for name, probabilities in answers.items():
            if name in recipe.views:
                row |= _by_class(recipe.classes, probabilities, f"_{name}")
            elif recipe.outputs[name].when in (None, label):
                row[name] = recipe.outputs[name].classes[probabilities.argmax()]
                row[f"p_{name}"] = float(probabilities.max())
        row["notes"] = outcome.notes + [
            f"{name} left out: {reason}"
            for name, (status, reason) in stops.items()
            if status == "out_of_range"
        ]
        return row

    @functools.cached_property
    def _content(self) -> bytes:
        arrays = {"trained_directions": self.seen.directions}
        if len(self.seen.files):
            arrays["trained_files"] = self.seen.files
        arrays |= {
            f"{name}/{key}": array
            for name, head in self.heads.items()
            for key, array in head.classifier.get_state().items()
        }
        manifest = {
            "recipe": self.recipe.model_dump(mode="json", exclude_none=True),
            "heads": {
                name: {
                    "fitted_classes": head.classifier.classes_.tolist(),
                    "shapes": head.shapes,
                    "calibration": vars(head.calibration),
                }
                for name, head in self.heads.items()
            },
            "calibration": vars(self.calibration),
            "limits": self.limits,
            "training": self.training,
            "figures": self.metrics,
            "trained_names": sorted(self.seen.names),
        }
        return file.pack(manifest, arrays)

    def __repr__(self) -> str:
        counts = ", ".join(
            f"{n} {name}" for name, n in self.training["classes"].items()
        )
        return f"<Model {self.recipe.name}, trained on {counts}>"


def beyond_limits(
    limits: Mapping[str, tuple[float, float]], measured: Mapping[str, Any]
) -> str:
    """Return why measurements lie outside a valid range, or ``""`` if they do not."""
    for name, (low, high) in limits.items():
        if (value := measured.get(name, np.nan)) < low or value > high:
            return f"{name} {value:.4g} is outside the model's range, {low:.4g} to {high:.4g}"
    return ""


def _by_class(classes: Sequence[str], probabilities: np.ndarray, suffix: str) -> Row:
    return {
        f"p_{name}{suffix}": float(p)
        for name, p in zip(classes, probabilities, strict=True)
    }


def _load_head(
    recipe: Recipe, name: str, saved: Row, arrays: Mapping[str, np.ndarray]
) -> Head:
    state = {
        key.removeprefix(f"{name}/"): array
        for key, array in arrays.items()
        if key.startswith(f"{name}/")
    }
    return Head(
        restore(recipe.build_classifier(name), saved["fitted_classes"], state),
        recipe.target_of(name).classes,
        {key: tuple(shape) for key, shape in saved["shapes"].items()},
        Calibration(**saved["calibration"]),
    )
