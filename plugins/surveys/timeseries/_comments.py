"""Units that comments state, as in ``# frequency in cycles per day``."""

import re
from collections.abc import Iterable, Iterator

from ._units import find_frequency, is_unit_of_value, looks_like_unit, plain

_QUANTITIES = {
    "frequency": r"freq[a-z]*|nu|ν",
    "time": "times?",
    "flux": "flux(?:es)?",
    "power": "power|psd|pds|amplitudes?",
}
_CLAUSE_END = re.compile(
    rf"(?i)[,;|]|\. | and | vs\b| versus | against (?=\w)"
    rf"|(?<=[)\]]) (?=[a-z])|(?<!\w)(?=(?:{'|'.join(_QUANTITIES.values())})\b)"
)
# A comment may be about one value, such as the Nyquist frequency, and not a column.
_OTHER_QUANTITY = re.compile(
    r"(?i)nyq|resol|(nu|ν|f) ?max|(d|delta ?|δ)(nu|ν)|\b(max|min)(imum|imal)\b|cut-?off"
    r"|pass\b|filter\b|\b(peak|step|spacing|separation|range|width|exposure|integration"
    r"|sampling|start|end|total|mean|median|rotation|orbital|error|original|input"
    r"|max|min|lowest|highest|central|reference|background)\W*$"
)
_FILLER = (
    r"(?:[\s:=,'\"]|-\s|\b(?:are|is|in|units?|of|given|expressed|measured|values?"
    r"|axis|density|col(?:umn)?\s*\d?)\b)*"
)
_A_VALUE = re.compile(r"[:=]\s*[\d.]+(?:e[+-]?\d+)?\s*$|\s[\d.]+\s*$")
_NUMBER_BEFORE = re.compile(r"(?<![\w.])[\d.]+(e[+-]?\d+)?\s*[(\[]?$")


def stated_units(comments: Iterable[str], quantity: str) -> list[str]:
    """Return the text of every unit that the comments give for a quantity."""
    return [
        unit
        for comment in comments
        for clause in _clauses(plain(comment).lstrip("#%!\\ "))
        if (unit := _unit_in(clause, quantity))
    ]


def _clauses(comment: str) -> Iterator[str]:
    """Yield the parts of a comment that each speak of one whole column."""
    clauses = _CLAUSE_END.split(comment)
    for before, clause in zip(["", *clauses], clauses, strict=False):
        continues = f"{before}{clause}" in comment and len(before.split()) > 0
        qualified = continues and _OTHER_QUANTITY.search(" ".join(before.split()[-2:]))
        if not (qualified or _OTHER_QUANTITY.search(clause) or _A_VALUE.search(clause)):
            yield clause.strip(" .'\"")


def _unit_in(clause: str, quantity: str) -> str:
    if found := re.match(rf"(?i)(?:{_QUANTITIES[quantity]})\b({_FILLER})(.+)", clause):
        link, text = found.groups()
        is_announced = "unit" in link.lower()
        if quantity in ("frequency", "time"):  # "flux in" also leads to an aperture
            is_announced |= link.lower().endswith("in ") or text[0] in "(["
        if looks_like_unit(text) or (is_announced and not re.match(r"[\d.]+ ", text)):
            return text
    bare = re.match(r"(?i)units?\b(?: are| in|\s*[:=])+\s*(.+)", clause)
    if bare and is_unit_of_value(bare[1]) == (quantity in ("flux", "power")):
        return bare[1]
    return _lone_frequency(clause) if quantity == "frequency" else ""


def _lone_frequency(clause: str) -> str:
    """Return a unit of frequency that follows no number and is no part of a density."""
    found = find_frequency(clause)
    if found is None or is_unit_of_value(clause) or re.match("(?i)c ?d$", found[0]):
        return ""  # CD begins the names of stars
    before, after = clause[: found.start()], clause[found.end() :]
    is_value = _NUMBER_BEFORE.search(before)
    is_rate = re.search(r"(?i)(/|\bper)\W*$", before) or re.match("(?i)per|/", found[0])
    is_inverse = re.match(r"[ ^*(]*-1", after)
    return "" if is_value or is_rate or is_inverse else found[0]
