"""Measuring a model on a labelled catalogue."""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._base.exceptions import AstrosiftError
from .._data.source import Source
from .._evaluation.evaluation import Evaluation
from .._input.labels import known_class, split_of, true_classes, written_label
from .._model.analysis import Analysis
from .._model.model import Model
from .._model.own_columns import add_own_columns
from .._model.results import Results, layout_of
from .._report.gallery import Gallery
from .._running.outputs import OutputFiles
from .._running.runner import Runner
from .._training.training_set import find_groups
from .analysing import analyse_sources, identity, sources_for

UNLABELLED = "unlabelled"


def evaluate(
    model: str | Path | Model,
    *,
    catalog: Any,
    columns: Mapping[str, str] | None = None,
    prior: float | None = None,
    output: str | Path | None = None,
    report: str | Path | None = None,
    overwrite: bool = False,
    offline: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Evaluation:
    """Classify a labelled catalogue and score the answers.

    Objects that the model was trained on, and others in their groups, are classified
    but never counted. If the catalogue has ``test`` rows, only those are counted.

    Parameters
    ----------
    model, catalog, columns, prior, output, report, overwrite, offline, workers, scheduler
        As for `classify`.

    Returns
    -------
    Evaluation
        The results, metrics, confusion matrix and disputed objects.

    Examples
    --------
    >>> from astropy.table import Table
    >>> from astrosift import Recipe, train
    >>> view = {"surveys": [{"use": "columns", "names": ["x"]}], "classifier": "sklearn"}
    >>> recipe = Recipe(name="sizes", classes=["small", "large"], views={"main": view})
    >>> known = Table({"name": list("abcdefghij"), "x": [1, 9] * 5})
    >>> known["label"] = ["small", "large"] * 5
    >>> model = train(recipe, catalog=known, workers=1)
    >>> new = Table({"name": ["k", "l"], "x": [2, 8], "label": ["small", "large"]})
    >>> evaluate(model, catalog=new)["accuracy"]
    1.0
    """
    files = OutputFiles(output, report, overwrite=overwrite)
    model = Model.load(model)
    analysis = Analysis(model, prior=prior)
    sources = sources_for(
        analysis.pipeline, (), catalog, columns, None, {}, offline=offline
    )
    sources.refuse_predictions()
    recipe = model.recipe
    classes = true_classes(recipe, sources)
    groups = find_groups(sources)
    excuses = _why_not_counted(model, sources, classes, groups)
    left_out = Counter(filter(None, excuses))
    undecided = [
        written_label(recipe, source) if excuse == UNLABELLED else ""
        for source, excuse in zip(sources, excuses, strict=True)
    ]
    if all(excuses) and not any(undecided):
        reasons = ", ".join(f"{count} {why}" for why, count in left_out.items())
        raise AstrosiftError(
            f"No row can be counted: {reasons}. A model is evaluated on labelled objects "
            "that it has not seen."
        )
    output_truths = {
        name: np.array(
            [known_class(output, written_label(output, one)) or "" for one in sources]
        )
        for name, output in recipe.outputs.items()
        if name in model.heads
    }

    runner = Runner(offline, workers, scheduler)
    gallery = Gallery(recipe.classes, disputes=True)
    truths = [None if why else name for name, why in zip(classes, excuses, strict=True)]
    into = Results(layout_of(analysis), says_once=files.keeps_metadata)
    with files.journal(sources, "evaluate", identity(analysis)) as journal:
        results = analyse_sources(
            analysis,
            sources,
            runner,
            journal,
            gallery if report else None,
            truths,
            into,
        )
        results.add_column([name or "" for name in classes], name="true_label", index=3)
        results.add_column([not excuse for excuse in excuses], name="counted", index=4)
        results["true_label"].description = "Class according to the catalogue"
        results["counted"].description = "Whether the row counts in the metrics"
        add_own_columns(results, sources)
        evaluation = Evaluation(
            model, results, dict(left_out), groups, np.array(undecided), output_truths
        )
        results.meta.update(evaluation._figures)
        files.write_table(journal, results)
        if files.report:
            from .._report.pages import write_evaluation_report

            write = functools.partial(
                write_evaluation_report, evaluation, analysis, gallery
            )
            journal.publish(files.report, write)
    return evaluation


def _why_not_counted(
    model: Model,
    sources: Sequence[Source],
    classes: list[str | None],
    groups: np.ndarray,
) -> list[str]:
    trained_on = np.array([model.was_trained_on(source) for source in sources])
    beside_trained = np.isin(groups, groups[trained_on])
    splits = [split_of(source) for source in sources]
    has_test = "test" in splits
    data = [(id(source.data), source.name, source.files) for source in sources]
    labels: dict[object, set[str | None]] = defaultdict(set)
    for key, name in zip(data, classes, strict=True):
        labels[key] |= {name} - {None}
    seen: set[object] = set()
    excuses = []
    for row in range(len(sources)):
        reasons = {
            UNLABELLED: classes[row] is None,
            "trained on": trained_on[row],
            "in the group of an object trained on": beside_trained[row],
            "outside the test split": has_test and splits[row] != "test",
            "listed in two classes": len(labels[data[row]]) > 1,
            "repeated": data[row] in seen,
        }
        excuses.append(next((why for why, applies in reasons.items() if applies), ""))
        if not excuses[-1]:
            seen.add(data[row])
    return excuses
