"""The fit of the oscillations, on which every measurement of a spectrum builds."""

from astrosift import NoDataError, OutOfRangeError, SpectrumResource

from ..seismic import MeasureOscillations, Oscillations


def fitted(
    spectrum: SpectrumResource, needs: str
) -> tuple[SpectrumResource, Oscillations]:
    """Return the spectrum with ``needs`` measured, and its fit.

    The error has no message of its own: a row already says why it lacks νmax or Δν.
    """
    try:
        if "numax" not in spectrum.measured or spectrum.result(Oscillations) is None:
            measured = MeasureOscillations(require_dnu=needs == "dnu")(spectrum)
            spectrum = SpectrumResource.from_object(measured)
        found = spectrum.result(Oscillations)
        if found is None or needs not in spectrum.measured:
            raise OutOfRangeError("the data do not show Δν", cause="no_dnu")
    except OutOfRangeError as error:
        silent = NoDataError("", cause=error.cause)
        silent.add_note(str(error))
        raise silent from None
    return spectrum, found
