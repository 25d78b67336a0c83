"""The ``astrosift`` command: a thin layer over the functions of the same names."""

from __future__ import annotations

import functools
import io
import logging
import os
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
MEASURES_ACROSS = 6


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
        for pairs in options.keys() & {"columns", "values"}:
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
        takes_recipes = options["command"] in ("measure", "review")
        read = model_or_recipe if takes_recipes else astrosift.Model.load
        options["model"] = read(options["model"]).with_settings(settings)


def _analyse(command: str, **options: Any) -> int:
    results = getattr(astrosift, command)(**options)
    if "output" not in options:
        _print_table(results)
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
    return SOME_FAILED if failed else 0


def _evaluate(**options: Any) -> int:
    evaluation = astrosift.evaluate(**options)
    print(evaluation)
    return _summarise(evaluation.results, options)


def _review(**options: Any) -> int:
    astrosift.review(**options)
    return 0


def _card(model: str) -> int:
    print(astrosift.Model.load(model).card)
    return 0


def _plugins() -> int:
    print(astrosift.registry())
    return SOME_FAILED if astrosift.registry().clashes else 0


def _demo(**options: Any) -> int:
    failed = False
    for model, results in astrosift.demo(**options).items():
        print(f"\nThe model '{model}' on simulated sources")
        names = results.colnames
        answers = names[: names.index("reason")] + [
            n for n in ("views", "cause") if n in names
        ]
        _print_table(results[answers])
        measured = [name for name in names if f"{name}_err" in names]
        for start in range(0, len(measured), MEASURES_ACROSS):
            print()
            _print_table(results[["name", *measured[start : start + MEASURES_ACROSS]]])
        failed |= "failed" in results["status"]
    return SOME_FAILED if failed else 0


def _print_table(table: Table) -> None:
    """Print whole rows: without empty columns, and with the long text last."""
    import numpy as np
    from astropy.table import Column

    def has_content(name: str) -> bool:
        if not isinstance(table[name], Column):
            return True
        values = np.ma.asarray(table[name].data).compressed()
        return name == "label" or bool(
            np.any(values != "") if values.dtype.kind == "U" else values.size
        )

    names = [
        name
        for name in table.colnames
        if name != "path" and not name.startswith("reason_") and has_content(name)
    ]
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
        log.info("Wrote %s: %s.", " and ".join(written), tally)
        if counts["failed"]:
            first = results[results["status"] == "failed"][0]
            log.error("%s: %s", first["name"], first["reason"])
            log.error("The same command retries only the rows that failed.")
    return SOME_FAILED if counts["failed"] else 0


_COMMANDS: dict[str, Callable[..., int]] = {
    "classify": functools.partial(_analyse, "classify"),
    "measure": functools.partial(_analyse, "measure"),
    "prepare": _prepare,
    "train": _train,
    "evaluate": _evaluate,
    "review": _review,
    "card": _card,
    "plugins": _plugins,
    "demo": _demo,
}
