"""Cells as text."""

from .delimited import guard_formula as guard_formula
from .delimited import unguard as unguard
