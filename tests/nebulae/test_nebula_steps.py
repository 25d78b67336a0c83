import astropy.units as u
import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data

from astrosift import ImageResource, OutOfRangeError, SourceError, stack_arrays
from astrosift.datasets import make_nebula_picture
from astrosift.plugins.models.nebulae import RingNetwork
from astrosift.plugins.steps.pictures import (
    FindTarget,
    Plates,
    Reorient,
    RequireDSS2,
    Restretch,
    Rings,
    Substitute,
)
from astrosift.testing import check_classifier, check_step

pytestmark = pytest.mark.usefixtures("backbone")

rng = np.random.default_rng(0)


@pytest.fixture(scope="module")
def picture():
    return make_nebula_picture("ring", size=80 * u.arcsec, seed=0)


def as_picture(pixels):
    planes = np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3))
    bands = dict(zip(("red", "green", "blue"), planes.transpose(2, 0, 1), strict=True))
    return ImageResource(bands, pixel_scale=540 * u.arcsec / len(pixels))


def in_pink(picture):
    """Paint a nebula as narrow-band photographs show it."""
    pixels = picture.data.copy()
    pixels[:, 95:130, 95:130] = np.reshape([0.9, 0.2, 0.35], (3, 1, 1))
    return picture.with_data(pixels)


def by_a_camera(_):
    """Return soft stars of many colours on a sky with no grain."""
    rng = np.random.default_rng(0)
    points = (rng.random((225, 225, 1)) < 0.01) * rng.pareto(1.5, (225, 225, 1))
    points = points * rng.uniform(0.7, 1.3, (225, 225, 3))
    return as_picture(
        (0.05 + ndimage.gaussian_filter(points, (1.2, 1.2, 0))).clip(0, 1)
    )


def on_a_page(picture):
    return picture.with_data(np.nan_to_num(picture.cutout(209).cutout(225).data, nan=1))


def drawing():
    canvas = Image.new("RGB", (225, 225), (5, 5, 20))
    ImageDraw.Draw(canvas).ellipse((90, 90, 135, 135), (40, 90, 200), "orange", 5)
    return np.array(canvas) / 255


@pytest.mark.parametrize(
    "step", [Plates(), RequireDSS2(), Rings(), Substitute(), Restretch(), Reorient()]
)
def test_contract(step, picture):
    check_step(step, picture)


def test_classifier_contract():
    pictures = [
        make_nebula_picture(kind, seed=1) for kind in ["ring", "star", "galaxy"]
    ]
    examples = [Rings()(Reorient()(one, rng)).arrays() for one in 2 * pictures]
    check_classifier(
        RingNetwork(), stack_arrays(examples), np.array(2 * ["a", "b", "c"])
    )


def test_other_arrays_are_learned_from(picture):
    arrays = Rings()(picture).arrays()
    X = stack_arrays([arrays | {"flux": flux} for flux in [1e-15, 3e-15] * 200])
    encoded = RingNetwork(turns=1).encode(X)
    fitted = RingNetwork(turns=1, random_state=0).fit(
        encoded, ["faint", "bright"] * 200
    )
    assert fitted.predict(encoded[:2]).tolist() == ["faint", "bright"]


def test_plate_densities_at_another_scale_give_the_same_rings(picture):
    finer = picture.resize(541)
    plates = finer.replace(
        bands={"B": 9e3 * finer["blue"] + 3e3, "R": 2e4 * finer["red"]}
    )
    expected, found = (
        Rings()(Plates()(one)).data["rings"] for one in (picture, plates)
    )
    assert abs(found - expected).mean() < 0.02


@pytest.mark.parametrize("step", [RequireDSS2(), FindTarget(), Rings()])
def test_steps_ask_for_plates_first(step, picture):
    with pytest.raises(SourceError, match="must follow 'plates'"):
        step(picture["red"])


def test_black_padding_is_missing_not_sky(picture):
    padded = picture.with_data(np.nan_to_num(picture.cutout(151).cutout(225).data))
    assert RequireDSS2()(Plates()(padded)).coverage.sum() == 151**2


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda p: p.replace(bands={"W4": p["red"]}), "not the band W4"),
        (lambda p: p.cutout(40), "needs 2 arcmin or more"),
        (lambda p: p.resize(60), "needs 5 arcsec or less"),
        (lambda p: p.with_data(1 - p.data), "negative"),
        (
            lambda p: p.cutout(61).resize(225).replace(pixel_scale=p.pixel_scale),
            "too large",
        ),
        (lambda p: p.with_data([p["red"], p["green"].T, p["blue"]]), "colours"),
        (in_pink, "colours"),
        (
            lambda p: p.with_data(p.data * np.outer(*2 * [np.hanning(227)[1:-1]])),
            "fades",
        ),
        (on_a_page, "white margin"),
        (by_a_camera, "grain"),
    ],
)
def test_other_images_are_out_of_range(picture, change, reason):
    with pytest.raises(OutOfRangeError, match=reason):
        RequireDSS2()(Plates()(change(picture)))


@pytest.mark.parametrize(
    "pixels",
    [
        rng.random((225, 225, 3)),
        rng.normal(0.02, 0.05, (225, 225)).clip(0, 1),
        ndimage.gaussian_filter(rng.random((225, 225)), 1),
        ndimage.gaussian_filter(rng.random((225, 225)), 4),
        1.0 * (rng.random((225, 225)) < 0.01),
        np.linspace(0, 1, 225) * np.ones((225, 1)),
        drawing(),
        (drawing() + rng.normal(0, 0.02, (225, 225, 3))).clip(0, 1),
        data.chelsea() / 255,
        data.page() / 255,
    ],
)
def test_noise_drawings_and_photographs_are_out_of_range(pixels):
    with pytest.raises(OutOfRangeError):
        RequireDSS2()(Plates()(as_picture(pixels)))


def test_field_copies_of_a_nebula_show_something_else(picture):
    for _ in range(10):
        copy = Substitute(field=1)(picture.with_meta(label="PN"), rng)
        assert copy.meta["relabel"]["label"] == "mimic"
        assert np.median(copy.cutout(25).data) < np.median(picture.cutout(25).data) / 2


def test_simulated_objects_replace_only_mimics(picture):
    step = Substitute(field=0, simulated=1, crowded=0)
    assert "relabel" not in step(picture.with_meta(label="PN"), rng).meta
    copies = [step(picture.with_meta(label="mimic"), rng) for _ in range(15)]
    assert {copy.meta["relabel"]["label"] for copy in copies} == {"PN", "mimic"}


def test_reorienting_keeps_the_target_in_the_middle():
    star = make_nebula_picture("star", size=10 * u.arcsec, stars=0, seed=0)
    for _ in range(10):
        copy = Reorient(shift=0, trimmed=0.5)(star, rng)
        light = (copy.cutout(15)["green"] - 0.15).clip(0)
        assert ndimage.center_of_mass(light) == pytest.approx((7, 7), abs=0.4)


def test_an_image_from_another_instrument_is_no_plate():
    picture = make_nebula_picture(seed=0)
    assert Plates()(picture.replace(instrument="DSS2")).shape == (225, 225)
    with pytest.raises(OutOfRangeError, match="not images from Seestar S50"):
        Plates()(picture.replace(instrument="Seestar S50"))
