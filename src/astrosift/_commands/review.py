"""Correcting results by keyboard."""

import logging
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

from .._base.config import conf
from .._base.exceptions import AstrosiftError
from .._base.files import check_output
from .._model.model import Model
from .._recipe.recipe import Recipe
from .._review.decisions import DecisionsFile
from .._review.results_file import ResultsFile
from .._review.server import ReviewServer
from .subjects import model_or_recipe

log = logging.getLogger(__name__)

DRAWING_WAIT = 3  # seconds


def review(
    results: str | Path,
    *,
    output: str | Path | None = None,
    model: str | Path | Model | Recipe | None = None,
    port: int | None = None,
    browser: bool = True,
    offline: bool = False,
) -> Path:
    """Serve a page on this machine for labelling results, until Ctrl-C.

    Each decision is on disk before the page moves on; see :doc:`/review`.

    Parameters
    ----------
    results : path-like
        A table that `classify`, `measure` or `evaluate` wrote. It is never changed.
    output : path-like, optional
        The CSV file of decisions, from which the review resumes if it exists. For
        ``results.ecsv`` it is ``results.decisions.csv`` by default.
    model : str, path-like, Model or Recipe, optional
        The model or recipe that made the results, for pictures. A registered one is
        found without it, unless the results are CSV.
    port : int, optional
        The port to listen on; by default any free one.
    browser : bool, optional
        Open the page, as well as printing its address.
    offline : bool, optional
        Use only survey data that are already in the cache.

    Returns
    -------
    `pathlib.Path`
        The file of decisions, a catalogue for `train`. It exists once one is made.

    Examples
    --------
    >>> review("results.ecsv", output="my-labels.csv")  # doctest: +SKIP
    """
    path = Path(results).expanduser().absolute()
    output = Path(output or path.with_suffix(".decisions.csv")).expanduser()
    if output.suffix.lower() != ".csv":
        raise AstrosiftError(f"The file of decisions, {output}, must end in .csv.")
    reviewed = ResultsFile(path, None if model is None else model_or_recipe(model))
    if output.exists() and output.samefile(path):
        raise AstrosiftError(f"{output} holds the results; write decisions elsewhere.")
    check_output(output, overwrite=True)
    decisions = DecisionsFile(output, reviewed.complete)
    if earlier := decisions.read():
        here = len(earlier.keys() & reviewed.identities)
        log.info(
            "Resuming: %d of its %d decisions are on these results.", here, len(earlier)
        )
    if reviewed.notice:
        log.warning("%s", reviewed.notice)

    server = ReviewServer(reviewed, decisions, port or 0)
    with (
        server.http,
        conf.set_temp("offline", offline or conf.offline),
        suppress(KeyboardInterrupt),
    ):
        print(f"Review at {server.url}", flush=True)
        log.info("Decisions go to %s. Ctrl-C ends the review.", output)
        if browser:  # in a thread, since some browsers return only when closed
            address = [server.launch_url]
            threading.Thread(target=webbrowser.open, args=address, daemon=True).start()
        server.http.serve_forever()
    decisions.read()  # which mends the file, if an editor has saved an old copy since
    # Python aborts if it exits while another thread is inside TensorFlow.
    reviewed.drawing.acquire(timeout=DRAWING_WAIT)
    return output
