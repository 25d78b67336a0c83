"""A spectrum's typed fields, and the result that the steps leave with it."""

import pickle

import astropy.units as u
import numpy as np
import pytest
from matplotlib.figure import Figure

from astrosift import OutOfRangeError, SpectrumResource
from astrosift.plugins.steps.seismic import (
    MeasureOscillations,
    Oscillations,
    RemoveBackground,
    plot_summary,
)


@pytest.fixture(scope="module")
def measured(giant_spectrum):
    return MeasureOscillations()(giant_spectrum)


def test_a_unit_is_known_from_a_quantity_or_from_the_user():
    plain = SpectrumResource([1, 2], [3, 4])
    named = SpectrumResource([1, 2], [3, 4], unit_known=True)
    assert SpectrumResource([1, 2] * u.mHz, [3, 4]).unit_known
    assert named.replace(power=[5, 6]).unit_known
    assert not plain.replace(power=[5, 6]).unit_known


def test_masked_power_is_not_data():
    spectrum = SpectrumResource([1, 2], np.ma.array([3, 1e20], mask=[False, True]))
    np.testing.assert_equal(spectrum.power.value, [3, np.nan])


def test_a_spectrum_survives_the_trip_through_lightkurve(giant_spectrum):
    pytest.importorskip("lightkurve")
    spectrum = giant_spectrum.replace(nyquist=283.2)
    back = SpectrumResource.from_object(spectrum.to_lightkurve())
    assert u.allclose(back.frequency, spectrum.frequency)
    assert u.allclose(back.power, spectrum.power)
    assert back.unit_known
    assert spectrum.to_lightkurve().nyquist == spectrum.nyquist


def test_meta_holds_only_declared_values_and_steers_nothing(giant_spectrum, measured):
    assert measured.meta.keys() == MeasureOscillations.reports.keys()
    steered = giant_spectrum.with_meta(oversampling=4, flattened=True, nyquist=70)
    assert MeasureOscillations()(steered).measured == measured.measured


def test_a_value_given_between_the_steps_counts(giant_spectrum):
    ratio = RemoveBackground()(giant_spectrum)
    kept = MeasureOscillations(keep_given=True)(ratio.with_meta(dnu=6.1 * u.uHz))
    assert kept.meta["dnu"] == 6.1 * u.uHz
    assert kept.result(Oscillations).spectrum.power.unit == giant_spectrum.power.unit
    with pytest.raises(OutOfRangeError, match="solar masses"):
        MeasureOscillations()(ratio.with_given(radius=40))


def test_a_measurement_does_not_come_back_as_given(measured):
    again = MeasureOscillations()(measured.replace(power=2 * measured.power))
    assert not again.given
    assert "numax_given" not in again.meta


def test_the_fit_prints_plots_and_pickles(measured):
    found = pickle.loads(pickle.dumps(measured)).result(Oscillations)
    assert f"νmax {measured.meta['numax'].value:.4g} ±" in repr(found)
    marker = found.plot(Figure().add_subplot()).lines[-1]
    assert marker.get_xdata()[0] == measured.meta["numax"].value


def test_the_fits_parts_add_up_and_have_errors(measured):
    fit = measured.result(Oscillations).envelope
    numax = np.array(fit.numax)
    assert 0 < fit.white_noise < fit.granulation(numax) < fit.background(numax)
    assert fit.error_of(lambda one: one.numax) == pytest.approx(fit.numax_err, rel=0.01)


def test_the_summary_plots_what_its_labels_say_and_any_other_result(measured):
    class Other:
        title = "Another result"

        def draw(self, ax):
            ax.set_xlabel("drawn")

    plot_summary(figure := Figure(), [measured, measured.with_result(Other())])
    axes = {panel.get_label(): panel.axes[0] for panel in figure.subfigs}
    assert axes["Another result"].get_xlabel() == "drawn"
    point, _, (_, upright) = axes["ε against Δν"].containers[0]
    values = {name: one.value for name, one in measured.measured.items()}
    assert point.get_xydata().tolist() == [
        [values["dnu_central"], values["epsilon_central"]]
    ]
    assert np.ptp(upright.get_segments()[0][:, 1]) == pytest.approx(
        2 * values["epsilon_central_err"]
    )
