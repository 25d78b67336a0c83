"""A tiny plugin, so that the core is tested without either job.

A toy source is a text file with one number, its brightness; the bright are "sought".
"""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import astrosift
from astrosift import ArrayResource, NoDataError, OutOfRangeError, SourceError

ARCHIVE = astrosift.Archive("Toy archive", "https://toy.example", max_connections=2)


@dataclass(frozen=True)
class ToyFile(astrosift.Survey):
    delay: float = 0.0

    def serves(self, source):
        return source.has_data

    def fetch(self, source):
        time.sleep(self.delay)
        while source.files and source.files[0].read_text() == "stuck":
            time.sleep(0.1)
        text = source.files[0].read_text() if source.files else str(source.data)
        if log := os.environ.get("TOY_LOG"):
            with Path(log).open("a") as file:
                print(source.name, file=file)
        if text == "absent":
            raise NoDataError("nothing here")
        if text == "broken":
            raise SourceError("cannot be read")
        return ArrayResource({"x": [float(text), 1.0]}, provenance=("toy file",))


@dataclass(frozen=True)
class ToyArchive(astrosift.Survey):
    def fetch(self, source):
        x = ARCHIVE.get("/", {"name": source.name}, parse=float, absent=(404,))
        return ArrayResource({"x": [x, 1.0]}, provenance=("toy archive",))


@dataclass(frozen=True)
class Measure(astrosift.Step):
    gain: float = 1.0
    above: float = -np.inf
    uses = {"numax": "uHz"}  # noqa: RUF012
    reports = {"brightness": ""}  # noqa: RUF012

    def apply(self, resource):
        x = resource.data["x"][0]
        if x < self.above:
            raise NoDataError("too faint for this view")
        if abs(x) > 1000:
            raise OutOfRangeError("saturated", brightness=x)
        scaled = resource.replace(data={"x": [self.gain * x, 1.0]})
        return scaled.with_meta(brightness=x)


@dataclass(frozen=True)
class Jitter(astrosift.Augmentation):
    def augment(self, resource, rng):
        return resource.replace(data={"x": resource.data["x"] + rng.normal(0, 0.01, 2)})


class Centroids(astrosift.Classifier):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.centres_ = np.array([_x(X)[y == name].mean() for name in self.classes_])
        return self

    def predict_proba(self, X):
        distance = (_x(X)[:, None] - self.centres_) ** 2
        likelihood = np.exp(distance.min(axis=1, keepdims=True) - distance)
        return likelihood / likelihood.sum(axis=1, keepdims=True)

    def get_state(self):
        return {"centres": self.centres_}

    def set_state(self, state):
        self.centres_ = state["centres"]

    def screen(self, X):
        return ["unlike anything seen" if x == 0.125 else "" for x in _x(X)]


def _x(X):
    return np.nanmean([X[name][:, 0] for name in X.dtype.names], axis=0, dtype=float)


SURVEYS = {"toy-file": ToyFile, "toy-archive": ToyArchive}
STEPS = {"toy-measure": Measure, "toy-jitter": Jitter}
CLASSIFIERS = {"toy-centroids": Centroids}
VIEW = {
    "surveys": ["toy-file", "toy-archive"],
    "steps": ["toy-jitter", "toy-measure"],
    "classifier": "toy-centroids",
}


@astrosift.hookimpl
def astrosift_surveys():
    return SURVEYS


@astrosift.hookimpl
def astrosift_steps():
    return STEPS


@astrosift.hookimpl
def astrosift_classifiers():
    return CLASSIFIERS


def register():
    for name, stage in (SURVEYS | STEPS | CLASSIFIERS).items():
        astrosift.register(name)(stage)


def recipe(settings=None):
    register()
    content = {"name": "toy", "classes": ["other", "sought"], "views": {"main": VIEW}}
    return astrosift.Recipe.from_dict(content).with_settings(settings or {})


def sources(count=60, *, prefix="train", seed=0):
    """Labelled sources in memory, whose classes overlap a little."""
    rng = np.random.default_rng(seed)
    return [
        astrosift.Source(
            f"{prefix} {row}",
            data=rng.normal(3 * (row % 2) - 1.5),
            label=["other", "sought"][row % 2],
        )
        for row in range(count)
    ]


def write_catalog(folder, count=60, **options):
    """Write the same sources as files, and return their catalogue."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = ["name,path,label"]
    for row, source in enumerate(sources(count, **options)):
        (folder / f"{row}.txt").write_text(str(source.data))
        lines.append(f"{source.name},{row}.txt,{source.label}")
    (folder / "catalog.csv").write_text("\n".join(lines))
    return folder / "catalog.csv"


def install(folder, name="toy", module="toy"):
    """Make `folder` hold an installed distribution, and return an environment for it."""
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
    )
    (info / "entry_points.txt").write_text(f"[astrosift]\n{name} = {module}\n")
    path = os.pathsep.join([str(folder), str(Path(__file__).parent)])
    return os.environ | {"PYTHONPATH": path}
