"""Power spectra."""

from .series import SpectrumResource as SpectrumResource
