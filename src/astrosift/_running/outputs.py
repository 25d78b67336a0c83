"""The tables and the report that a command writes."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from astropy.table import Table

from .._base.exceptions import AstrosiftError
from .._input.sources import Sources
from .._input.tables import table_format, write_table
from .journal import Journal, journal_beside, open_journal


class OutputFiles:
    """Where to write, checked before any work is done."""

    def __init__(
        self,
        table: str | Path | None,
        report: str | Path | None,
        *,
        overwrite: bool,
        long_tables: Mapping[str, str | Path] | None = None,
    ) -> None:
        self.table = None if table is None else Path(table).expanduser()
        self.report = None if report is None else Path(report).expanduser()
        self.long_tables = {
            k: Path(one).expanduser() for k, one in (long_tables or {}).items()
        }
        self._overwrite = overwrite
        tables = [path for path in (self.table, *self.long_tables.values()) if path]
        formats = [table_format(path) for path in tables]
        self.keeps_metadata = not self.table or formats[0] != "ascii.csv"
        self.paths = [*tables, self.report] if self.report else tables
        if len({path.resolve() for path in self.paths}) < len(self.paths):
            raise AstrosiftError("Each output needs a file of its own.")
        if self.report and self.report.suffix.lower() not in (".html", ".htm"):
            raise AstrosiftError(f"The report {self.report} must end in .html.")

    @contextmanager
    def journal(self, sources: Sources, *purpose: object) -> Iterator[Journal]:
        """Yield the run's journal, once it is clear that nothing would be lost."""
        sources.protect(self.paths)
        folder = journal_beside(*self.paths)
        with open_journal(folder, sources, sources.origin, *purpose) as journal:
            for path in self.paths:
                journal.check_output(path, overwrite=self._overwrite)
            yield journal

    def write_table(self, journal: Journal, results: Table) -> None:
        """Write the results, if a file was asked for."""
        if self.table:
            journal.publish(self.table, functools.partial(write_table, results))
