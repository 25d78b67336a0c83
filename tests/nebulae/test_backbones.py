import dataclasses

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import softmax
from skimage import data, transform

from astrosift import AstrosiftError, conf, load_keras
from astrosift.plugins.models.nebulae import BACKBONES, TransferClassifier
from astrosift.plugins.models.nebulae._architectures import NumpyLayers
from astrosift.plugins.models.nebulae._backbones import find_backbone

EGYPTIAN_CAT, ESPRESSO = 285, 967


@pytest.fixture(autouse=True)
def may_fetch_weights(isolated_downloads):
    with conf.set_temp("offline", False):
        yield


def features(name, *photographs, pixels=None):
    pixels = pixels or BACKBONES[name].pixels
    images = np.float32(
        [transform.resize(one, (pixels, pixels)) for one in photographs]
    )
    return np.asarray(BACKBONES[name].build(pixels)(images)).mean(axis=(1, 2))


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("densenet201", "classifier"),
        ("inceptionresnetv2", "classif"),
        ("mobilenetv2", "classifier"),
        ("resnet18", "fc"),
        ("resnet50", "fc"),
    ],
)
def test_imagenet_head_names_photographs(name, head):
    tensors = BACKBONES[name].read().tensors
    found = features(name, data.chelsea(), data.coffee())
    p = softmax(found @ tensors[f"{head}.weight"].T + tensors[f"{head}.bias"], axis=1)
    assert p.argmax(axis=1).tolist() == [EGYPTIAN_CAT, ESPRESSO]
    assert p.max(axis=1).min() > 0.5


@pytest.mark.parametrize("name", ["dinov2small", "vgg16"])
def test_knows_a_cat_in_a_mirror(name):
    cat, other_side, coffee = features(
        name,
        data.chelsea(),
        data.chelsea()[20:, :59:-1],
        data.coffee(),
        pixels=112,
    )
    assert np.corrcoef(cat, other_side)[0, 1] > 0.8
    assert np.corrcoef(cat, coffee)[0, 1] < 0.3


def test_names_ignore_case_and_punctuation():
    assert find_backbone("Inception_ResNet-V2") is BACKBONES["inceptionresnetv2"]
    with pytest.raises(AstrosiftError, match=r"no backbone 'alexnet'.*densenet201"):
        find_backbone("alexnet")


def test_weights_come_from_a_named_folder(tmp_path, monkeypatch):
    backbone = BACKBONES["mobilenetv2"]
    (folder := tmp_path / backbone.repository).mkdir(parents=True)
    (folder / "model.safetensors").write_bytes(backbone._download().read_bytes())
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    assert "conv_stem" in backbone.read(str(tmp_path))
    monkeypatch.setenv("ASTROSIFT_BACKBONES", str(folder))
    assert "conv_stem" in backbone.read()


def test_other_weights_of_the_same_network_are_refused(tmp_path):
    backbone = BACKBONES["mobilenetv2"]
    tensors = backbone.read().tensors
    changed = tensors | {"conv_stem.weight": 2 * tensors["conv_stem.weight"]}
    save_file(changed, tmp_path / "model.safetensors")
    with pytest.raises(AstrosiftError, match=f"not the weights.*{backbone.revision}"):
        backbone.read(str(tmp_path))


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "does not hold"), (b"<html>", "damaged"), ("other", "not the weights")],
)
def test_bad_weights_are_refused_without_a_checksum(tmp_path, content, message):
    if content == "other":
        save_file({"fc.weight": np.ones(1)}, tmp_path / "model.safetensors")
    elif content:
        (tmp_path / "model.safetensors").write_bytes(content)
    with pytest.raises(AstrosiftError, match=message):
        dataclasses.replace(BACKBONES["mobilenetv2"], sha256="").build(
            32, str(tmp_path)
        )


def test_failed_download_never_gives_random_weights(monkeypatch):
    def unreachable(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    X = np.zeros(1, [("image", np.float32, (33, 33, 3))])
    with pytest.raises(AstrosiftError, match="ASTROSIFT_BACKBONES"):
        TransferClassifier("mobilenetv2", pixels=33).encode(X)


def test_offline_uses_the_cache_and_fetches_nothing(tmp_path, monkeypatch):
    BACKBONES["mobilenetv2"].read()
    fetched = []

    def fetch(*arguments, **options):
        fetched.append(arguments)
        raise ConnectionError

    monkeypatch.setattr("socket.getaddrinfo", fetch)
    monkeypatch.setattr("socket.socket.connect", fetch)
    with conf.set_temp("offline", True):
        assert "conv_stem" in BACKBONES["mobilenetv2"].read()
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setenv("KERAS_HOME", str(tmp_path))
        for name in "mobilenetv2", "vgg19":
            with pytest.raises(AstrosiftError, match="offline, and they are not in"):
                BACKBONES[name].build(32)
    assert not fetched


def test_numpy_agrees_with_keras():
    backbone = BACKBONES["mobilenetv2"]
    image = np.float32(transform.resize(data.chelsea(), (64, 64)))
    layers = NumpyLayers(backbone.read().tensors, backbone.epsilon)
    found = backbone.architecture(layers, backbone.scaled(image))
    np.testing.assert_allclose(found, backbone.build(64)(image[None])[0], atol=2e-3)


@pytest.mark.filterwarnings("ignore:__array__ implementation")  # in Keras 3.10
def test_keras_application_reads_a_folder(tmp_path):
    backbone, keras = BACKBONES["vgg19"], load_keras()
    with pytest.raises(AstrosiftError, match=r"VGG19\.weights\.h5"):
        backbone.build(32, str(tmp_path))
    original = keras.applications.VGG19(include_top=False, weights=None)
    original.save_weights(tmp_path / "VGG19.weights.h5")
    image = np.random.default_rng(0).random((1, 32, 32, 3), np.float32)
    expected = original(keras.applications.vgg19.preprocess_input(255 * image))
    found = backbone.build(32, str(tmp_path))(image)
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-6)
