"""Asking every archive what it is known to answer."""

import logging
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from astropy.table import Table

from .._base.config import conf
from .._base.exceptions import AstrosiftError, NoDataError, SourceError
from .._base.files import atomic_path, check_output, safe_filename
from .._base.version import __version__
from .._registry.registry import registry
from .._stages import archive
from .._stages.survey import KnownAnswer, Survey

log = logging.getLogger(__name__)

COLUMNS = "name", "asked", "hosts", "status", "reason"
Replies = Mapping[str, Sequence[bytes]]


def check(
    names: Sequence[str] = (),
    *,
    output: str | PathLike | None = None,
    overwrite: bool = False,
) -> Table:
    """Ask every archive and mirror about a known object, and compare the answers.

    Each question is asked once, with an empty cache, and logged as it is answered.

    Parameters
    ----------
    names : sequence of str, optional
        The surveys or other services to check. By default, all that are installed.
    output : path-like, optional
        A zip file for the replies, to send with a bug report. By default one is
        written only if something is wrong, among the temporary files.
    overwrite : bool, optional
        Whether ``output`` may replace a file.

    Returns
    -------
    `~astropy.table.Table`
        A row for each question and mirror: ``name``, ``asked``, ``hosts``, ``status``
        (``ok``, ``wrong`` or ``failed``) and ``reason``. ``meta["replies"]`` is the zip
        file, if there is one.

    Examples
    --------
    >>> check(["gaia", "dss2"]).pprint()  # doctest: +SKIP
    """
    if conf.offline:
        raise AstrosiftError("The archives cannot be checked offline.")
    if output is not None:
        check_output(Path(output), overwrite=overwrite)
    rows, lines, saved = [], [f"astrosift {__version__}"], {}
    for name, known in list(_questions([names] if isinstance(names, str) else names)):
        for status, reason, replies in _answers(known):
            rows.append((name, known.about, ", ".join(replies), status, reason))
            at = f" at {', '.join(replies)}" if replies else ""
            lines.append(f"{status:<7}{name}: {known.about}{at}. {reason}".rstrip())
            log.info("%s", lines[-1])
            for host, bodies in replies.items():
                for place, body in enumerate(dict.fromkeys(filter(None, bodies)), 1):
                    saved[f"{len(rows)}-{safe_filename(name)}/{host}-{place}"] = body

    table = Table(rows=rows, names=COLUMNS, dtype=[str] * len(COLUMNS))
    if output is None and any(table["status"] != "ok"):
        output = Path(tempfile.mkdtemp(), "astrosift-check.zip")
    if output is not None:
        report = "\n".join(lines).encode()
        with atomic_path(Path(output)) as path, zipfile.ZipFile(path, "w") as bundle:
            for member, body in ({"check.txt": report} | saved).items():
                bundle.writestr(member, body, zipfile.ZIP_DEFLATED)
        table.meta["replies"] = str(output)
        log.info("The replies are in %s.", output)
    return table


def _questions(names: Sequence[str]) -> Iterator[tuple[str, KnownAnswer]]:
    offers = {x: kind for kind in ("check", "survey") for x in registry().names(kind)}
    for name in names or offers:
        if name not in offers:
            raise AstrosiftError(
                f"Cannot check '{name}'; choose from {', '.join(offers)}."
            )
        try:
            offer = registry().get(offers[name], name)
            if offers[name] == "check":
                answers = list(offer())
            else:  # a survey that has none may need arguments
                has_any = offer.known_answers is not Survey.known_answers
                answers = list(offer().known_answers()) if has_any else []
        except Exception as error:  # it must not hide the other plugins' answers
            fault = {"fault": repr(error)}
            answers = [KnownAnswer("loading it", fault.copy, {"fault": "none"})]
        if names and not answers:
            raise AstrosiftError(f"'{name}' declares no known answer to check.")
        yield from ((name, known) for known in answers)


def _answers(known: KnownAnswer) -> Iterator[tuple[str, str, Replies]]:
    """Yield the status, the reason and the replies from each mirror in turn."""
    mirror, hosts = 0, 1
    while mirror < hosts:
        with (
            tempfile.TemporaryDirectory() as cache,
            conf.set_temp("cache_dir", cache),
            conf.set_temp("attempts", 1),
        ):
            archive.trial = trial = archive.Trial(mirror)
            try:
                verdict = _verdict(known)
            finally:
                archive.trial = None
        yield *verdict, trial.replies
        mirror, hosts = mirror + 1, trial.hosts


def _verdict(known: KnownAnswer) -> tuple[str, str]:
    try:
        values = known.ask()
        faults = [_fault(x, values.get(x), one) for x, one in known.expected.items()]
    except NoDataError as absence:
        faults = [str(absence) if absence.cause != known.expected.get("cause") else ""]
    except Exception as error:
        return "failed", str(error) if isinstance(error, SourceError) else repr(error)
    return "wrong" if any(faults) else "ok", "; ".join(filter(None, faults))


def _fault(name: str, value: Any, expected: Any) -> str:
    shown = f"{value:.7g}" if isinstance(value, float) else value
    if not isinstance(expected, tuple):
        return "" if value == expected else f"{name} is {shown}, not {expected}"
    if isinstance(value, Real) and expected[0] <= value <= expected[1]:
        return ""
    return f"{name} is {shown}, not from {expected[0]:.7g} to {expected[1]:.7g}"
