"""Steps for light curves and oscillation spectra."""
