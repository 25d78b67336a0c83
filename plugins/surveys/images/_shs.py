"""The SuperCOSMOS Hα Survey, through the form at Edinburgh."""

import io
import re
import zipfile
from urllib.parse import urlsplit

import astropy.units as u
from astropy.coordinates import SkyCoord

from astrosift import Archive, ImageResource, NoDataError

from ._cutouts import BUG, Cost, CutoutSurvey, as_plates, parse_cutout

# The service cuts its plates before it answers.
WFAU = Archive(
    "SuperCOSMOS", "http://www-wfau.roe.ac.uk", max_connections=2, patience=5
)
LINK = re.compile(r"""https?://[^\s"'<>]+\.fits\.gz""")
# How the service words "not covered" is not documented, so any page without links counts,
# provided that it speaks of the sky, as a proxy's does not, and reports no passing fault.
ABOUT_THE_SKY = re.compile(
    r"(?i)supercosmos|wfau|\bshs\b|alpha|survey|\bplates?\b|\bfields?\b|coordinate"
    r"|position|\bcover|extract|\bno (data|image)"
)
PASSING_FAULT = re.compile(
    r"(?i)internal|server error|again later|temporar|\bbusy|maintenance"
    r"|service unavailable|timed? ?out|gateway|\b(sign|log) ?in\b"
)


class SHS(CutoutSurvey):
    """The SuperCOSMOS Hα Survey: photographic Hα and short red (``SR``).

    It covers the southern Galactic plane to a latitude of about 10°.

    Parameters
    ----------
    field, with_files
        As for `CutoutSurvey`.

    Examples
    --------
    >>> from astrosift import Source
    >>> SHS().fetch(Source("NGC 6302")).plot()  # doctest: +SKIP
    """

    name = "SHS"
    known_object = BUG
    max_field = 15 * u.arcmin
    _bands = "SR", "Ha"
    # Galactic (340, -14), which only the service knows to be beyond its plates.
    _beyond = 269.61, -53.07

    def covers(self, coord: SkyCoord) -> bool:
        return bool(coord.dec.deg <= 3 and abs(coord.galactic.b.deg) <= 15)

    def download(self, coord: SkyCoord, field: u.Quantity) -> ImageResource:
        form = _form(coord, field)
        image = WFAU.call(form, lambda: _request_plates(form), parse=_parse_plates)
        upright = as_plates(image).north_up()
        return upright.replace(provenance=("SHS from WFAU, Edinburgh",))

    def download_cost(self, coord: SkyCoord | None, field: u.Quantity) -> Cost:
        if coord is not None and all(WFAU.holds([_form(coord, field)])):
            return 0, 0
        return 3, 4 * (field.to_value(u.arcsec) / 0.67) ** 2  # two plates of 16 bits


def _form(coord: SkyCoord, field: u.Quantity) -> dict[str, str]:
    width = f"{field.to_value(u.arcmin):.2f}"
    return {
        "coords": coord.to_string("hmsdms", sep=" ", precision=2),
        "equinox": "2",  # J2000
        "size": width,
        "sizey": width,
        "waveband": "3",  # both
        "output": "4",
        "gif": "0",
    }


def _request_plates(form: dict[str, str]) -> bytes:
    """Return the plates as one zip file: the links to them are too brief to cache."""
    referer = f"{WFAU.root}/sss/halpha/hapixel.html"
    page = WFAU.request("/sss/cgi-bin/hapixel.cgi", form=form, Referer=referer)
    bundle = io.BytesIO()
    with zipfile.ZipFile(bundle, "w") as plates:
        for band, link in _links(page.decode(errors="replace")).items():
            # The path alone: a page cannot send us to another host.
            plates.writestr(band, WFAU.request(urlsplit(link).path))
    return bundle.getvalue()


def _links(page: str) -> dict[str, str]:
    links = LINK.findall(page)
    if len(distinct := list(dict.fromkeys(links))) == 2:
        return {"SR": distinct[1], "Ha": distinct[0]}
    if len(distinct) > 2:
        return {"SR": links[2], "Ha": links[0]}
    if links or PASSING_FAULT.search(page) or not ABOUT_THE_SKY.search(page):
        raise ValueError("it has no links to the two plates")
    return {}


def _parse_plates(body: bytes) -> ImageResource:
    with zipfile.ZipFile(io.BytesIO(body)) as plates:
        images = {band: parse_cutout(plates.read(band)) for band in plates.namelist()}
    if not images:
        raise NoDataError("outside the area of SHS", cause="not_covered")
    return ImageResource.combine(image.rename(band) for band, image in images.items())
