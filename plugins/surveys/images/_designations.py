"""The names of nebulae, as people write them in the names of files."""

import re

_NUMBERED = re.compile(
    r"(?<![a-z0-9])(NGC|IC|Abell)[ _-]?0*([1-9]\d{0,3})(?![a-z0-9])", re.IGNORECASE
)
_GALACTIC = re.compile(
    r"(?<![a-z0-9])PN[ _-]?G[ _]?(\d{3}\.\d[+-]\d\d\.\d)(?!\d)", re.IGNORECASE
)


def designation(text: str) -> str | None:
    """Return the name under which SIMBAD knows the nebula in a text, if there is one.

    >>> designation("ngc_0040_w1.fits"), designation("music12.png")
    ('NGC 40', None)
    """
    if found := _GALACTIC.search(text):
        return f"PN G{found[1]}"
    if not (found := _NUMBERED.search(text)):
        return None
    if (catalogue := found[1].upper()) != "ABELL":
        return f"{catalogue} {found[2]}"
    # To SIMBAD, "Abell 39" alone is a cluster of galaxies. There are 86 nebulae.
    return f"PN A66 {found[2]}" if int(found[2]) <= 86 else None
