"""The command line's grammar. It imports nothing heavy, so help is instant."""

import argparse
import tomllib
from typing import Any


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals and value):
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME=VALUE")
    return name.strip(), value.strip()


def _setting(text: str) -> tuple[str, Any]:
    name, value = _assignment(text)
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, None if value == "none" else value


# The flags and argparse settings of each argument.
_ARGUMENTS: dict[str, tuple[list[str], dict[str, Any]]] = {
    "model": (
        ["model"],
        {
            "metavar": "MODEL",
            "help": "a registered name, such as red-giant or nebula, or a model file",
        },
    ),
    "recipe": (
        ["recipe"],
        {
            "metavar": "RECIPE",
            "help": "a registered name, such as awang2020, or a recipe file",
        },
    ),
    "results": (
        ["results"],
        {"metavar": "RESULTS", "help": "a table that classify wrote"},
    ),
    "inputs": (
        ["inputs"],
        {
            "metavar": "INPUT",
            "nargs": "*",
            "default": [],
            "help": "a data file, a folder of them, a name or a position",
        },
    ),
    "catalog": (
        ["--catalog"],
        {
            "metavar": "FILE",
            "help": "a table of sources, or a registered name such as hash",
        },
    ),
    "columns": (
        ["--column"],
        {
            "dest": "columns",
            "metavar": "NAME=COLUMN",
            "type": _assignment,
            "action": "append",
            "help": "the catalogue's own name for a column, as in numax=numax_syd",
        },
    ),
    "numax": (
        ["--numax"],
        {"type": float, "help": "one star's frequency of maximum power, in µHz"},
    ),
    "dnu": (["--dnu"], {"type": float, "help": "one star's large separation, in µHz"}),
    "settings": (
        ["--set"],
        {
            "dest": "settings",
            "metavar": "PATH=VALUE",
            "type": _setting,
            "action": "append",
            "help": "change one of the recipe's settings, as in training.folds=10",
        },
    ),
    "table": (
        ["-o", "--output"],
        {
            "metavar": "FILE",
            "help": "write the table, as .ecsv, .csv, .fits, .vot or .parquet",
        },
    ),
    "folder": (
        ["-o", "--output"],
        {"metavar": "FOLDER", "help": "the folder to write into"},
    ),
    "model file": (
        ["-o", "--output"],
        {"metavar": "MODEL", "help": "the model file to write"},
    ),
    "report": (
        ["--report"],
        {"metavar": "FILE.html", "help": "also write a page with pictures"},
    ),
    "overwrite": (
        ["--overwrite"],
        {"action": "store_true", "help": "allow outputs to be replaced"},
    ),
    "offline": (
        ["--offline"],
        {"action": "store_true", "help": "use only survey data that are in the cache"},
    ),
    "workers": (
        ["--workers"],
        {
            "metavar": "N",
            "type": int,
            "help": "processes to use (default: one for each core)",
        },
    ),
    "scheduler": (
        ["--scheduler"],
        {"metavar": "ADDRESS", "help": "run on the Dask cluster with this scheduler"},
    ),
    "decisions": (
        ["-o", "--output"],
        {
            "metavar": "FILE.csv",
            "help": "the catalogue of decisions (default: beside the results)",
        },
    ),
    "pictures": (
        ["--model"],
        {"help": "the model that made the results, if it is not a registered one"},
    ),
    "port": (
        ["--port"],
        {"type": int, "help": "the port on this machine (default: any free one)"},
    ),
    "browser": (
        ["--no-browser"],
        {
            "dest": "browser",
            "action": "store_false",
            "help": "only print the page's address",
        },
    ),
}
_RUNNING = "columns, overwrite, offline, workers, scheduler"

# The help and the arguments of each command; an exclamation mark makes one required.
_COMMANDS = {
    "classify": (
        "say what each source is",
        f"model, inputs, catalog, table, report, numax, dnu, {_RUNNING}",
    ),
    "prepare": (
        "write what the networks see, as FITS and PNG",
        f"recipe, inputs, catalog, folder!, settings, numax, dnu, {_RUNNING}",
    ),
    "train": (
        "fit a recipe to a labelled catalogue",
        f"recipe, catalog!, model file!, settings, {_RUNNING}",
    ),
    "evaluate": (
        "measure a model on objects that it has not seen",
        f"model, catalog!, table, report, {_RUNNING}",
    ),
    "review": (
        "correct results by keyboard, in a browser",
        "results, decisions, pictures, port, browser, offline",
    ),
    "card": ("show a model's data, valid range and figures", "model"),
    "plugins": ("list the surveys, steps, classifiers, recipes and models", ""),
    "demo": ("classify a few simulated sources and write reports", "folder, overwrite"),
}


class _CommandParser(argparse.ArgumentParser):
    """Lets inputs stand after options too."""

    _is_parsing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._is_parsing:
            return super().parse_known_args(args, namespace)
        self._is_parsing = True
        try:
            return self.parse_known_intermixed_args(args, namespace)
        finally:
            self._is_parsing = False


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of the ``astrosift`` command."""
    parser = argparse.ArgumentParser(
        prog="astrosift",
        description="Tell what an astronomical source is: planetary nebulae from survey "
        "images, and red giants from their oscillations.",
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    parser.add_argument("--debug", action="store_true", help="show tracebacks")
    commands = parser.add_subparsers(
        dest="command", metavar="COMMAND", parser_class=_CommandParser
    )
    for name, (summary, arguments) in _COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        for argument in filter(None, arguments.split(", ")):
            flags, options = _ARGUMENTS[argument.rstrip("!")]
            if argument.endswith("!"):
                options = options | {"required": True}
            command.add_argument(*flags, **options)
    return parser
