"""Which phases of a folded spectrum led to a classifier's answer."""

import numpy as np
from scipy.special import logit

from astrosift import Classifier


def occlusion_map(
    classifier: Classifier, X: np.ndarray, field: str, *, axis: int, parts: int
) -> np.ndarray:
    """Return the log-odds that each example's class loses without each part of a field.

    The field is divided into ``parts`` along ``axis``, and each part in turn is replaced
    by the median along that axis. The result has shape (examples, parts).
    """
    losses = []
    for example in X:
        variants = np.repeat(example[None], parts + 1)
        values = np.moveaxis(variants[field], axis + 1, 1)
        flat = np.median(values[0], axis=0)
        for row, part in enumerate(np.array_split(np.arange(values.shape[1]), parts)):
            values[row + 1, part] = flat
        probabilities = classifier.predict_proba(variants)
        # The other classes' share keeps its precision when the answer is near certain.
        doubt = np.delete(probabilities, probabilities[0].argmax(), axis=1).sum(axis=1)
        odds = logit(doubt.clip(1e-30, 1 - 1e-6))
        losses.append(np.maximum(odds[1:] - odds[0], 0))
    return np.array(losses)
