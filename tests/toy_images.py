"""Toy stages for pictures, in a module that worker processes can import."""

from dataclasses import dataclass

import numpy as np
import toy

import astrosift


@dataclass(frozen=True)
class Paint(astrosift.Step):
    """Makes an image, whose north-east quarter shows the brightness."""

    def apply(self, resource):
        plane = np.zeros((16, 16))
        plane[8:, :8] = 100 + resource.data["x"][0]
        return astrosift.ImageResource({"r": plane}, **resource.context)


class Attentive(toy.Centroids):
    """Judges by the brightest pixel, and looks at the bright ones."""

    def fit(self, X, y):
        return super().fit(_peaks(X), y)

    def predict_proba(self, X):
        return super().predict_proba(_peaks(X))

    def screen(self, X):
        return [""] * len(X)

    def explain(self, X):
        return {"image": X["image"][..., 0]}


def _peaks(X):
    return astrosift.stack_arrays([{"x": [image.max()]} for image in X["image"]])
