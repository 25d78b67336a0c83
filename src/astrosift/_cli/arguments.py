"""The command line's grammar. It imports nothing heavy, so help is instant."""

import argparse
import functools
import re
import tomllib
from contextlib import suppress
from typing import Any

from .._registry.registry import registry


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


class _Argument:
    """The flags and argparse settings of one argument."""

    def __init__(self, *flags: str, **options: Any) -> None:
        self.flags, self.options = flags, options

    def required(self) -> "_Argument":
        return _Argument(*self.flags, **self.options, required=True)


def _output(metavar: str, help: str) -> _Argument:
    return _Argument("-o", "--output", metavar=metavar, help=help)


def _switch(flag: str, help: str) -> _Argument:
    return _Argument(flag, action="store_true", help=help)


def _pairs(flag: str, metavar: str, help: str, parse: Any = _assignment) -> _Argument:
    dest = {"--set": "settings"}.get(flag, f"{flag[2:]}s")
    return _Argument(
        flag, dest=dest, metavar=metavar, type=parse, action="append", help=help
    )


MODEL = _Argument(
    "model",
    metavar="MODEL",
    help="a registered name, such as red-giant or nebula, or a model file",
)
RECIPE = _Argument(
    "recipe", metavar="RECIPE", help="a registered name, or a recipe or model file"
)
MODEL_OR_RECIPE = _Argument(
    "model", metavar="MODEL", help="a model or a recipe, by its registered name or file"
)
INPUTS = _Argument(
    "inputs",
    metavar="INPUT",
    nargs="*",
    default=[],
    help="a data file, a folder of them, a name or a position",
)
CATALOG = _Argument(
    "--catalog", metavar="FILE", help="a table of sources, or a registered name"
)
VALUES = _pairs(
    "--value", "NAME=VALUE", "a single source's value in any column", _value
)
SETTINGS = _pairs(
    "--set",
    "PATH=VALUE",
    "change one of the recipe's settings, as in training.folds=10",
    _setting,
)
PRIOR = _Argument(
    "--prior",
    metavar="SHARE",
    type=float,
    help="the share of the model's last class in your sample, as in 0.3",
)
TABLE = _output("FILE", "write the table, as .ecsv, .csv, .fits, .vot or .parquet")
FOLDER = _output("FOLDER", "the folder to write into")
REPORT = _Argument(
    "--report", metavar="FILE.html", help="also write a page with pictures"
)
OVERWRITE = _switch("--overwrite", "allow outputs to be replaced")
OFFLINE = _switch("--offline", "download nothing, and use what is at hand")
RUNNING = [
    _pairs("--column", "NAME=HEADING", "the catalogue's own heading for a column"),
    SETTINGS,
    OVERWRITE,
    OFFLINE,
    _Argument(
        "--workers",
        metavar="N",
        type=int,
        help="processes to use (default: one for each core)",
    ),
    _Argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run on the Dask cluster with this scheduler",
    ),
]
KNOWN = _Argument(
    "--known",
    metavar="FILE",
    help="your own catalogue of known objects, to match besides the model's archives",
)
ANALYSING = [INPUTS, CATALOG, TABLE, REPORT, KNOWN, PRIOR, VALUES, *RUNNING]
FIELDS = _Argument(
    "inputs",
    metavar="IMAGE",
    nargs="+",
    help="an image or a folder of them; several files of one field are its bands",
)
LONG_TABLES = _pairs(
    "--table",
    "NAME=FILE",
    "write a table of many rows a source, as in modes=modes.ecsv",
)
RESULTS = _Argument(
    "results", metavar="RESULTS", help="a table that classify, measure or find wrote"
)
EXPORTING = [
    RESULTS,
    _output(
        "FILE", "a .tex file for LaTeX, or .mrt for a machine-readable table"
    ).required(),
    _Argument(
        "--columns",
        dest="chosen",
        metavar="NAME",
        nargs="+",
        help="the columns to write, each with its errors (default: the usual few)",
    ),
    _switch("--all-rows", "keep the rows that have no answer"),
    OVERWRITE,
]
REVIEWING = [
    RESULTS,
    _output("FILE.csv", "the catalogue of decisions (default: beside the results)"),
    _Argument(
        "--model", help="the model that made the results, if it is not a registered one"
    ),
    SETTINGS,
    _Argument(
        "--port", type=int, help="the port on this machine (default: any free one)"
    ),
    _Argument(
        "--no-browser",
        dest="browser",
        action="store_false",
        help="only print the page's address",
    ),
    OFFLINE,
]

_COMMANDS = {
    "classify": ("say what each source is", [MODEL, *ANALYSING]),
    "measure": (
        "give every quantity that a model or a recipe can, with the class if there is one",
        [MODEL_OR_RECIPE, *ANALYSING, LONG_TABLES],
    ),
    "find": (
        "search whole images for candidates, and measure, match and classify each",
        [MODEL_OR_RECIPE, FIELDS, TABLE, REPORT, KNOWN, PRIOR, *RUNNING[1:]],
    ),
    "prepare": (
        "write what the networks see, as FITS and PNG",
        [RECIPE, INPUTS, CATALOG, FOLDER.required(), VALUES, *RUNNING],
    ),
    "train": (
        "fit a recipe to a labelled catalogue",
        [
            RECIPE,
            CATALOG.required(),
            _output("MODEL", "the model file to write").required(),
            _Argument(
                "--sample",
                metavar="N",
                type=int,
                help="train on N objects drawn at random, for a first try",
            ),
            *RUNNING,
        ],
    ),
    "evaluate": (
        "measure a model on objects that it has not seen",
        [MODEL, CATALOG.required(), TABLE, REPORT, PRIOR, *RUNNING],
    ),
    "review": ("correct results by keyboard, in a browser", REVIEWING),
    "export": ("write a table for a journal, and its references", EXPORTING),
    "card": ("show a model's data, valid range and figures", [MODEL]),
    "check": (
        "ask every archive and mirror about a known object, and compare the answers",
        [
            _Argument(
                "names", metavar="NAME", nargs="*", help="a survey (default: all)"
            ),
            _output("FILE.zip", "save the replies here, even if all are right"),
            OVERWRITE,
        ],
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
        for argument in arguments:
            command.add_argument(*argument.flags, **argument.options)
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
