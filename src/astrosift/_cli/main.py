"""The ``astrosift`` command: a thin layer over the functions of the same names."""

from __future__ import annotations

import functools
import inspect
import io
import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import astrosift

from .._base.exceptions import AstrosiftError
from .._base.startup import collect_garbage_seldom
from .arguments import build_parser

if TYPE_CHECKING:
    from astropy.table import Table

log = logging.getLogger("astrosift")

SOME_FAILED, WRONG_COMMAND, INTERRUPTED = 1, 2, 130
MOST_COLUMNS = 6


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has µ
    parser = build_parser()
    options = {
        key: value
        for key, value in vars(parser.parse_args(arguments)).items()
        if value is not None
    }
    debug = options.pop("debug")
    if options.pop("version"):
        print(f"astrosift {astrosift.__version__}")
        return 0
    if "command" not in options:
        parser.print_help()
        return WRONG_COMMAND

    collect_garbage_seldom()
    handler = logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.DEBUG if debug else logging.INFO)
    try:
        for pairs in options.keys() & {"columns", "values", "tables"}:
            options[pairs] = dict(options[pairs])
        if settings := options.pop("settings", None):
            _apply_settings(options, dict(settings))
        return _COMMANDS[options.pop("command")](**options)
    except KeyboardInterrupt:
        resumable = "output" in options or "report" in options
        log.error(
            "Interrupted.%s", " The same command carries on." if resumable else ""
        )
        return INTERRUPTED
    except BrokenPipeError:  # as in `astrosift plugins | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        is_for_users = isinstance(error, AstrosiftError | OSError)
        message = str(error) if is_for_users else f"{error!r} (--debug shows where)"
        log.error("astrosift: error: %s", message, exc_info=debug)
        return WRONG_COMMAND
    finally:
        log.removeHandler(handler)


def _apply_settings(options: dict[str, Any], settings: dict[str, Any]) -> None:
    from .._commands.subjects import model_or_recipe, recipe_of

    if "recipe" in options:
        options["recipe"] = recipe_of(options["recipe"]).with_settings(settings)
    elif "model" not in options:
        raise AstrosiftError("--set needs --model, to name what it changes.")
    else:
        takes_recipes = options["command"] in ("measure", "find", "review")
        read = model_or_recipe if takes_recipes else astrosift.Model.load
        options["model"] = read(options["model"]).with_settings(settings)


def _analyse(command: str, **options: Any) -> int:
    results = getattr(astrosift, command)(**options)
    if command == "find" and not len(results):
        print("No candidates.")
    elif "output" not in options:
        _print_answers(results)
    elif notes := results.meta.get("notes"):
        log.info("For every answer: %s.", notes)
    return _summarise(results, options)


def _prepare(**options: Any) -> int:
    results = astrosift.prepare(**options)
    _print_table(results["name", "status", "views", "reason", "notes"])
    return _summarise(results, options)


def _train(**options: Any) -> int:
    model = astrosift.train(**options)
    print(model.card)
    log.info("Wrote %s.", options["output"])
    if failed := model.training["left_out"].get("failed"):
        log.error(
            "%d rows failed and were left out; the same command retries them.", failed
        )
    return SOME_FAILED if failed or model.training.get("failed_views") else 0


def _evaluate(**options: Any) -> int:
    evaluation = astrosift.evaluate(**options)
    print(evaluation)
    return _summarise(evaluation.results, options)


def _review(**options: Any) -> int:
    astrosift.review(**options)
    return 0


def _export(chosen: list[str] | None = None, **options: Any) -> int:
    names = chosen and [name for text in chosen for name in text.split(",") if name]
    print(astrosift.export(columns=names, **options))
    log.info("Wrote %s, and the references beside it.", options["output"])
    return 0


def _card(model: str) -> int:
    print(astrosift.Model.load(model).card)
    return 0


def _check(**options: Any) -> int:
    statuses = list(astrosift.check(**options)["status"])
    print(f"{statuses.count('ok')} of {len(statuses)} answers are right.")
    return 0 if set(statuses) <= {"ok"} else SOME_FAILED


def _plugins() -> int:
    print(astrosift.registry().listing(_summary))
    return SOME_FAILED if astrosift.registry().clashes else 0


def _summary(kind: str, name: str) -> str:
    """Return a line on something that a plugin offers."""
    try:
        if kind == "recipe":
            return astrosift.Recipe.read(name).description
        if kind == "model":
            return astrosift.Model.load(name).recipe.description
        offered = astrosift.registry().get(kind, name)
    except AstrosiftError as error:
        return str(error)
    text = inspect.getdoc(offered) or ""
    return re.sub(r"`+(~[\w.]+\.)?", "", text.partition("\n")[0])


def _demo(**options: Any) -> int:
    failed = False
    for model, results in astrosift.demo(**options).items():
        print(f"\nThe model '{model}' on simulated sources")
        _print_answers(results)
        failed |= "failed" in results["status"]
    return SOME_FAILED if failed else 0


def _print_answers(results: Table) -> None:
    """Print the few columns that matter most, and say where the others are."""
    from .._export.references import headline_columns

    name, *headline = headline_columns(results)
    if headline[-1] == "label":  # no plugin names any, so show the recipe's first
        headline += results.colnames[results.colnames.index("notes") + 1 :][
            :MOST_COLUMNS
        ]
    ranking = ["snr"] if results.meta.get("command") == "find" else []
    shown = list(
        dict.fromkeys([name, *ranking, "status", *headline, "reason", "notes"])
    )
    _print_table(results[shown])
    if notes := results.meta.get("notes"):
        print(f"\nFor every answer: {notes}.")
    others = len(results.colnames) - len(shown)
    log.info(
        "The table that -o FILE writes has %d more columns, errors included.", others
    )


def _print_table(table: Table) -> None:
    """Print whole rows: without empty columns, and with the long text last."""
    from .._export.tables import has_content

    names = [name for name in table.colnames if has_content(table[name])]
    prose = [name for name in names if name in ("reason", "notes")]
    shown = table[[name for name in names if name not in prose]]
    align = [
        "<" if getattr(column.info.dtype, "kind", "") == "U" else ">"
        for column in shown.itercols()
    ]
    lines = shown.pformat(max_lines=-1, max_width=-1, align=align)
    title = ", ".join(prose)
    header = [title, *[""] * (len(lines) - len(table) - 2), "-" * len(title)]
    texts = ["; ".join(filter(None, (row[name] for name in prose))) for row in table]
    for line, text in zip(lines, header + texts, strict=True):
        print(f"{line} {text}".rstrip())


def _summarise(results: Table, options: dict[str, Any]) -> int:
    counts = Counter(results["status"])
    if written := [options[key] for key in ("output", "report") if key in options]:
        tally = ", ".join(f"{count} {status}" for status, count in counts.most_common())
        log.info("Wrote %s: %s.", " and ".join(written), tally or "no rows")
        if counts["failed"]:
            first = results[results["status"] == "failed"][0]
            log.error("%s: %s", first["name"], first["reason"])
            log.error("The same command retries only the rows that failed.")
    return SOME_FAILED if counts["failed"] else 0


_COMMANDS: dict[str, Callable[..., int]] = {
    "classify": functools.partial(_analyse, "classify"),
    "measure": functools.partial(_analyse, "measure"),
    "find": functools.partial(_analyse, "find"),
    "prepare": _prepare,
    "train": _train,
    "evaluate": _evaluate,
    "review": _review,
    "export": _export,
    "card": _card,
    "check": _check,
    "plugins": _plugins,
    "demo": _demo,
}
