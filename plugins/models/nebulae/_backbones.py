"""Pretrained image networks by name, and where their weights come from."""

import hashlib
import os
import shlex
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from astrosift import AstrosiftError, conf, load_keras

from . import _architectures
from ._architectures import Layers

WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class Backbone:
    """A network whose weights are a ``model.safetensors`` on Hugging Face.

    Parameters
    ----------
    architecture : callable
        Maps the checkpoint's layers and scaled pixels to a map of features.
    repository : str
        Its name on Hugging Face.
    revision : str
        The commit to fetch. A trained head suits only the weights that it saw.
    sha256 : str
        The checksum of that file. A copy in a folder of backbones must have it.
    pixels : int
        The image size that it was trained on.
    mean, deviation : tuple of float
        The scaling of red, green and blue, from values between 0 and 1.
    epsilon : float
        What its normalisation layers add to the variance.

    Examples
    --------
    >>> backbone = BACKBONES["mobilenetv2"]
    >>> backbone.repository, backbone.pixels
    ('timm/mobilenetv2_100.ra_in1k', 224)
    """

    # Its repr holds an address, and a run that is resumed must see the same text.
    architecture: Callable[[Layers, Any], Any] = field(repr=False)
    repository: str
    revision: str
    _: KW_ONLY
    sha256: str = ""
    pixels: int = 224
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    deviation: tuple[float, ...] = (0.229, 0.224, 0.225)
    epsilon: float = 1e-5

    def read(self, folder: str | None = None) -> Layers:
        """Read the weights from ``folder``, or else from Hugging Face or its cache."""
        path = self._find(local) if (local := _local(folder)) else self._download()
        try:
            return Layers(load_file(path), self.epsilon)
        except SafetensorError as error:
            raise AstrosiftError(f"{path} is damaged; fetch it again.") from error

    def build(self, pixels: int, folder: str | None = None) -> Any:
        """Return a Keras model from RGB between 0 and 1 to a map of features."""
        keras = load_keras()
        image = keras.Input((pixels, pixels, 3))
        try:
            features = self.architecture(self.read(folder), self.scaled(image))
            return keras.Model(image, features)
        except KeyError as error:
            raise AstrosiftError(
                f"These are not the weights of {self.repository}: they lack {error}."
            ) from error

    def scaled(self, image: Any) -> Any:
        """Return RGB between 0 and 1 on the scale that the network was trained with."""
        mean, deviation = np.array([self.mean, self.deviation], np.float32)
        return (image - mean) / deviation

    def _find(self, folder: Path) -> Path:
        fetch = (
            f"Fetch it with: hf download {self.repository} {WEIGHTS} "
            f"--revision {self.revision} --local-dir {shlex.quote(str(folder / self.repository))}"
        )
        places = self.repository, Path(self.repository).name, ""
        paths = (folder / place / WEIGHTS for place in places)
        if not (path := next(filter(Path.is_file, paths), None)):
            raise AstrosiftError(
                f"{folder} does not hold {self.repository}/{WEIGHTS}. {fetch}"
            )
        if self.sha256 not in ("", hashlib.sha256(path.read_bytes()).hexdigest()):
            raise AstrosiftError(
                f"{path} is damaged, or is not the weights of {self.repository} "
                f"that models are trained on. {fetch}"
            )
        return path

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download

        name = self.repository
        try:
            path = hf_hub_download(
                name, WEIGHTS, revision=self.revision, local_files_only=conf.offline
            )
        except Exception as error:  # The client's errors share no narrower base.
            raise _unavailable(name, f"{name}/{WEIGHTS}", error) from error
        return Path(path)


@dataclass(frozen=True)
class KerasApplication:
    """A network of `keras.applications`, with the ImageNet weights that Keras hosts.

    Parameters
    ----------
    module, name : str
        Where it is in `keras.applications`, such as ``"nasnet", "NASNetMobile"``.
    pixels : int
        The image size that it was trained on.
    cached_as : str, optional
        The name of its download in ``~/.keras/models``. Offline, the weights can come
        only from that file or from a folder of backbones.

    Examples
    --------
    >>> KerasApplication("xception", "Xception", pixels=299).name
    'Xception'
    """

    module: str
    name: str
    _: KW_ONLY
    pixels: int = 224
    cached_as: str = ""

    def build(self, pixels: int, folder: str | None = None) -> Any:
        """Return a Keras model from RGB between 0 and 1 to a map of features."""
        keras = load_keras()
        module = getattr(keras.applications, self.module)
        file, weights = f"{self.name}.weights.h5", "imagenet"
        if local := _local(folder):
            weights = str(local / file)
        elif conf.offline:
            home = Path(os.environ.get("KERAS_HOME", "~/.keras")).expanduser()
            weights = str(home / "models" / (self.cached_as or file))
        image = keras.Input((pixels, pixels, 3))
        try:
            network = getattr(module, self.name)(
                include_top=False,
                weights=weights,
                input_tensor=module.preprocess_input(255 * image),
            )
        except Exception as error:  # Keras reports a failed download as Exception.
            raise _unavailable(self.name, file, error) from error
        return keras.Model(image, network.output)


def _local(folder: str | None) -> Path | None:
    """Return the folder of backbones that is given, or else set in the environment."""
    folder = folder or os.environ.get("ASTROSIFT_BACKBONES")
    return Path(folder).expanduser() if folder else None


def _unavailable(name: str, file: str, error: Exception) -> AstrosiftError:
    offline = "offline, and they are not in the cache"
    why = offline if conf.offline else type(error).__name__
    return AstrosiftError(
        f"Could not load the weights of {name} ({why}). Run once with a network and "
        f"without --offline, or set ASTROSIFT_BACKBONES to a folder that holds {file}."
    )


BACKBONES: dict[str, Backbone | KerasApplication] = {
    "densenet201": Backbone(
        _architectures.densenet,
        "timm/densenet201.tv_in1k",
        "8d2e0f14ef7363343a1a15d6535db01e161ab3a9",
        sha256="0f5db56213cd09ba5b4c53ddcdab0ae1c9a11bbd8fc07f0da71b0c099b2fd971",
    ),
    "inceptionresnetv2": Backbone(
        _architectures.inception_resnet_v2,
        "timm/inception_resnet_v2.tf_in1k",
        "836b07d7d599da247de92f148c7a07fda18afced",
        sha256="dbea26b13a5fc8351919fed6a94222c0577ce324b2765fd081a798f837ca9d72",
        pixels=299,
        mean=(0.5, 0.5, 0.5),
        deviation=(0.5, 0.5, 0.5),
        epsilon=1e-3,
    ),
    "mobilenetv2": Backbone(
        _architectures.mobilenet_v2,
        "timm/mobilenetv2_100.ra_in1k",
        "5afa12513b048c79b9147a5d210e9bdc50035481",
        sha256="55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e",
    ),
    "resnet18": Backbone(
        _architectures.resnet,
        "timm/resnet18.a1_in1k",
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
    "resnet50": Backbone(
        _architectures.resnet,
        "timm/resnet50.a1_in1k",
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        sha256="773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "vgg16": Backbone(
        _architectures.vgg,
        "timm/vgg16.tv_in1k",
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        sha256="57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    ),
    "dinov2small": Backbone(
        _architectures.dinov2,
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        epsilon=1e-6,
    ),
    "vgg19": KerasApplication(
        "vgg19", "VGG19", cached_as="vgg19_weights_tf_dim_ordering_tf_kernels_notop.h5"
    ),
    "nasnetmobile": KerasApplication(
        "nasnet", "NASNetMobile", cached_as="nasnet_mobile_no_top.h5"
    ),
}
"""The backbones by name. Add an entry to offer another."""


def find_backbone(name: str) -> Backbone | KerasApplication:
    """Return a backbone by its name, in any letter case and with any punctuation."""
    by_letters = {_letters(key): backbone for key, backbone in BACKBONES.items()}
    if _letters(name) not in by_letters:
        known = ", ".join(BACKBONES)
        raise AstrosiftError(f"There is no backbone '{name}'. Choose from: {known}.")
    return by_letters[_letters(name)]


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
