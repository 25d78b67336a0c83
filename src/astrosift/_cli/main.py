"""The ``astrosift`` command: a thin layer over the functions of the same names."""

from __future__ import annotations

import inspect
import io
import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Sequence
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
    parsed = vars(parser.parse_args(arguments))
    options = {key: value for key, value in parsed.items() if value is not None}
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
        return SOME_FAILED if _run(options.pop("command"), options) else 0
    except KeyboardInterrupt:
        resumes = "output" in options or "report" in options
        log.error("Interrupted.%s", " The same command carries on." if resumes else "")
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


def _run(command: str, options: dict[str, Any]) -> bool:
    """Call a command's function and show what it gives. Return whether any part failed."""
    match command:
        case "classify" | "measure" | "find":
            results = getattr(astrosift, command)(**options)
            if command == "find" and not len(results):
                print("No candidates.")
            elif "output" not in options:
                _print_answers(results)
            elif notes := results.meta.get("notes"):
                log.info("For every answer: %s.", notes)
            return _summarise(results, options)
        case "prepare":
            results = astrosift.prepare(**options)
            _print_table(results["name", "status", "views", "reason", "notes"])
            return _summarise(results, options)
        case "train":
            print((model := astrosift.train(**options)).card)
            log.info("Wrote %s.", options["output"])
            if failed := model.training["left_out"].get("failed"):
                advice = "the same command retries them"
                log.error("%d rows failed and were left out; %s.", failed, advice)
            return bool(failed or model.training.get("failed_views"))
        case "evaluate":
            print(evaluation := astrosift.evaluate(**options))
            return _summarise(evaluation.results, options)
        case "review":
            astrosift.review(browser=not options.pop("no_browser"), **options)
        case "export":
            names = ",".join(options.pop("chosen", ())).split(",")
            print(astrosift.export(columns=list(filter(None, names)), **options))
            log.info("Wrote %s, and the references beside it.", options["output"])
        case "card":
            print(astrosift.Model.load(options["model"]).card)
        case "check":
            statuses = list(astrosift.check(**options)["status"])
            print(f"{statuses.count('ok')} of {len(statuses)} answers are right.")
            return statuses.count("ok") < len(statuses)
        case "plugins":
            print(astrosift.registry().listing(_summary))
            return bool(astrosift.registry().clashes)
        case "demo":
            for name, results in (demos := astrosift.demo(**options)).items():
                print(f"\nThe model '{name}' on simulated sources")
                _print_answers(results)
            return any("failed" in results["status"] for results in demos.values())
    return False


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


def _print_answers(results: Table) -> None:
    """Print the few columns that matter most, and say where the others are."""
    from .._export.references import headline_columns

    name, *headline = headline_columns(results)
    if headline[-1] == "label":  # no plugin names any, so show the recipe's first
        measured = results.colnames[results.colnames.index("notes") + 1 :]
        headline += measured[:MOST_COLUMNS]
    ranking = ["snr"] if results.meta.get("command") == "find" else []
    shown = [*dict.fromkeys([name, *ranking, "status", *headline, "reason", "notes"])]
    _print_table(results[shown])
    if notes := results.meta.get("notes"):
        print(f"\nFor every answer: {notes}.")
    message = "The table that -o FILE writes has %d more columns, errors included."
    log.info(message, len(results.colnames) - len(shown))


def _print_table(table: Table) -> None:
    """Print whole rows: without empty columns, and with the long text last."""
    from .._export.tables import has_content

    names = [name for name in table.colnames if has_content(table[name])]
    prose = [name for name in names if name in ("reason", "notes")]
    shown = table[[name for name in names if name not in prose]]
    kinds = (getattr(column.info.dtype, "kind", "") for column in shown.itercols())
    align = ["<" if kind == "U" else ">" for kind in kinds]
    lines = shown.pformat(max_lines=-1, max_width=-1, align=align)
    title = ", ".join(prose)
    header = [title, *[""] * (len(lines) - len(table) - 2), "-" * len(title)]
    texts = ["; ".join(filter(None, (row[name] for name in prose))) for row in table]
    for line, text in zip(lines, header + texts, strict=True):
        print(f"{line} {text}".rstrip())


def _summarise(results: Table, options: dict[str, Any]) -> bool:
    """Say what was written, and return whether any row failed."""
    counts = Counter(results["status"])
    if written := [options[key] for key in ("output", "report") if key in options]:
        tally = ", ".join(f"{count} {status}" for status, count in counts.most_common())
        log.info("Wrote %s: %s.", " and ".join(written), tally or "no rows")
        if counts["failed"]:
            first = results[results["status"] == "failed"][0]
            log.error("%s: %s", first["name"], first["reason"])
            log.error("The same command retries only the rows that failed.")
    return "failed" in counts
