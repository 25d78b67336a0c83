"""Check a star's class against its period spacing."""

from dataclasses import dataclass

import astropy.units as u

from astrosift import Findings, Step

WIDEST_ON_BRANCH = 110 * u.s


def state_by_spacing(findings: Findings) -> str | None:
    """Return the class that the measured period spacing implies, if there is one."""
    if (spacing := findings.measured.get("period_spacing")) is None:
        return None
    return "HeB" if spacing > WIDEST_ON_BRANCH else "RGB"


@dataclass(frozen=True, kw_only=True)
class CheckClass(Step):
    """Leave a note if the class and the period spacing disagree.

    A spacing over 110 s belongs to a helium-burning star. The class is not changed.

    Examples
    --------
    >>> import astropy.units as u
    >>> from astrosift import Findings
    >>> spacing = {"period_spacing": 300 * u.s}
    >>> star = Findings(label="RGB", meta=spacing, reported=frozenset(spacing))
    >>> CheckClass()(star).notes
    ('the period spacing of 300 s disagrees with the class: it says HeB, not RGB',)
    """

    takes = Findings

    def apply(self, resource: Findings) -> Findings:
        state = state_by_spacing(resource)
        if {state, resource.label} != {"RGB", "HeB"}:
            return resource
        return resource.with_note(
            f"the period spacing of {resource.meta['period_spacing']:.0f} disagrees "
            f"with the class: it says {state}, not {resource.label}"
        )
