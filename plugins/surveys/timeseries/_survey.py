"""What every survey of light curves tells of the star."""

from typing import Any, ClassVar

import astropy.units as u

from astrosift import LightCurveResource, Survey

from ._designations import star_named
from ._stitch import Series, place_of


class SeriesSurvey(Survey):
    """A survey whose results can be joined to other catalogues, and credited."""

    reports: ClassVar = {
        "identifier": str,
        "mission": str,
        "pipeline": str,
        "ra": "deg",
        "dec": "deg",
    }
    descriptions: ClassVar = {
        "identifier": "Star of the light curve, in its mission's catalogue",
        "mission": "Mission that observed the light curve",
        "pipeline": "Pipeline that made the light curve",
    }

    @staticmethod
    def identified(series: Any) -> Series:
        """Return the series, with what its header knows as values for the results."""
        if not isinstance(series, LightCurveResource):
            return series
        texts = {"identifier": star_named(series.target), "mission": series.mission}
        texts["pipeline"] = series.pipeline
        return series.with_meta(
            **{name: text for name, text in texts.items() if text},
            **dict(zip(("ra", "dec"), place_of(series) * u.deg, strict=False)),
        )
