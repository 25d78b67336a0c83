"""The command line's grammar. It imports nothing heavy, so help is instant."""

import argparse
import functools
import re
import tomllib
from contextlib import suppress
from typing import Any

from .._registry.registry import registry

Argument = tuple[list[str], dict[str, Any]]  # its names, and argparse's settings


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals and value):
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME=VALUE")
    return name.strip(), value.strip()


def _value(text: str) -> tuple[str, Any]:
    name, value = _assignment(text)
    # An identifier would lose its leading zeros as a number.
    for number in () if re.match(r"0\d|.*_", value) else (int, float):
        with suppress(ValueError):
            return name, number(value)
    return name, value


def _number(name: str, text: str) -> tuple[str, float]:
    try:
        return name, float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number") from None


def _setting(text: str) -> tuple[str, Any]:
    name, value = _assignment(text)
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, None if value == "none" else value


def _argument(usage: str, help: str, **settings: Any) -> Argument:
    """Return an argument. ``usage`` has its names, then a word for its value."""
    *names, metavar = usage.split()
    return names, {"metavar": metavar, "help": help, **settings}


def _switch(flag: str, help: str) -> Argument:
    return [flag], {"action": "store_true", "help": help}


def _pairs(usage: str, dest: str, help: str, parse: Any = _assignment) -> Argument:
    return _argument(usage, help, dest=dest, type=parse, action="append")


def _output(metavar: str, help: str) -> Argument:
    return _argument(f"-o --output {metavar}", help)


def _required(argument: Argument) -> Argument:
    return argument[0], argument[1] | {"required": True}


MODEL = _argument(
    "model MODEL", "a registered name, such as red-giant or nebula, or a model file"
)
RECIPE = _argument("recipe RECIPE", "a registered name, or a recipe or model file")
EITHER = _argument("model MODEL", "a model or a recipe, by its registered name or file")
RESULTS = _argument("results RESULTS", "a table that classify, measure or find wrote")
INPUTS = _argument(
    "inputs INPUT",
    "a data file, a folder of them, a name or a position",
    nargs="*",
    default=[],
)
FIELDS = _argument(
    "inputs IMAGE",
    "an image or a folder of them; several files of one field are its bands",
    nargs="+",
)
SURVEYS = _argument("names NAME", "a survey (default: all)", nargs="*")
CATALOG = _argument("--catalog FILE", "a table of sources, or a registered name")
COLUMNS = _pairs(
    "--column NAME=HEADING", "columns", "the catalogue's own heading for a column"
)
VALUES = _pairs(
    "--value NAME=VALUE", "values", "a single source's value in any column", _value
)
SETTINGS = _pairs(
    "--set PATH=VALUE",
    "settings",
    "change one of the recipe's settings, as in training.folds=10",
    _setting,
)
KNOWN = _argument(
    "--known FILE",
    "your own catalogue of known objects, to match besides the model's archives",
)
PRIOR = _argument(
    "--prior SHARE",
    "the share of the model's last class in your sample, as in 0.3",
    type=float,
)
SAMPLE = _argument(
    "--sample N", "train on N objects drawn at random, for a first try", type=int
)
TABLE = _output("FILE", "write the table, as .ecsv, .csv, .fits, .vot or .parquet")
FOLDER = _output("FOLDER", "the folder to write into")
NEW_MODEL = _output("MODEL", "the model file to write")
REPLIES = _output("FILE.zip", "save the replies here, even if all are right")
REPORT = _argument("--report FILE.html", "also write a page with pictures")
LONG_TABLES = _pairs(
    "--table NAME=FILE",
    "tables",
    "write a table of many rows a source, as in modes=modes.ecsv",
)
OVERWRITE = _switch("--overwrite", "allow outputs to be replaced")
OFFLINE = _switch("--offline", "download nothing, and use what is at hand")
WORKERS = _argument(
    "--workers N", "processes to use (default: one for each core)", type=int
)
CLUSTER = _argument(
    "--scheduler ADDRESS", "run on the Dask cluster with this scheduler"
)

RUNNING = [SETTINGS, OVERWRITE, OFFLINE, WORKERS, CLUSTER]
ANALYSING = [INPUTS, CATALOG, TABLE, REPORT, KNOWN, PRIOR, VALUES, COLUMNS, *RUNNING]
EXPORTING = [
    _required(
        _output("FILE", "a .tex file for LaTeX, or .mrt for a machine-readable table")
    ),
    _argument(
        "--columns NAME",
        "the columns to write, each with its errors (default: the usual few)",
        dest="chosen",
        nargs="+",
    ),
    _switch("--all-rows", "keep the rows that have no answer"),
    OVERWRITE,
]
REVIEWING = [
    _output("FILE.csv", "the catalogue of decisions (default: beside the results)"),
    _argument(
        "--model MODEL",
        "the model that made the results, if it is not a registered one",
    ),
    SETTINGS,
    _argument(
        "--port PORT", "the port on this machine (default: any free one)", type=int
    ),
    _switch("--no-browser", "only print the page's address"),
    OFFLINE,
]

_COMMANDS = {
    "classify": ("say what each source is", [MODEL, *ANALYSING]),
    "measure": (
        "give every quantity that a model or a recipe can, with the class if there is one",
        [EITHER, *ANALYSING, LONG_TABLES],
    ),
    "find": (
        "search whole images for candidates, and measure, match and classify each",
        [EITHER, FIELDS, TABLE, REPORT, KNOWN, PRIOR, *RUNNING],
    ),
    "prepare": (
        "write what the networks see, as FITS and PNG",
        [RECIPE, INPUTS, CATALOG, _required(FOLDER), VALUES, COLUMNS, *RUNNING],
    ),
    "train": (
        "fit a recipe to a labelled catalogue",
        [RECIPE, _required(CATALOG), _required(NEW_MODEL), SAMPLE, COLUMNS, *RUNNING],
    ),
    "evaluate": (
        "measure a model on objects that it has not seen",
        [MODEL, _required(CATALOG), TABLE, REPORT, PRIOR, COLUMNS, *RUNNING],
    ),
    "review": ("correct results by keyboard, in a browser", [RESULTS, *REVIEWING]),
    "export": (
        "write a table for a journal, and its references",
        [RESULTS, *EXPORTING],
    ),
    "card": ("show a model's data, valid range and figures", [MODEL]),
    "check": (
        "ask every archive and mirror about a known object, and compare the answers",
        [SURVEYS, REPLIES, OVERWRITE],
    ),
    "plugins": ("list the surveys, steps, classifiers, recipes and models", []),
    "demo": ("classify a few simulated sources and write reports", [FOLDER, OVERWRITE]),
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
        for names, settings in arguments:
            command.add_argument(*names, **settings)
        if VALUES in arguments:
            _add_column_options(command)
    return parser


def _add_column_options(command: argparse.ArgumentParser) -> None:
    """Add a short form of ``--value`` for each column that a plugin asks one for."""
    for name, column in registry().columns.items():
        if column.option:
            with suppress(argparse.ArgumentError):  # the command's own option stays
                command.add_argument(
                    f"--{name}",
                    dest="values",
                    metavar="VALUE",
                    type=functools.partial(_number, name),
                    action="append",
                    help=f"a single source's {column.description}".replace("%", "%%"),
                )
