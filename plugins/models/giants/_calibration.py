"""Calibrating a network for each length of series, and for labels that may be wrong."""

import numpy as np
from scipy.special import expit, logit, softmax

# A TESS sector, a K2 campaign, a year, and all of Kepler: each has its own temperature.
CALIBRATED_DAYS = (27, 82, 365, 1400)
USUAL_DOUBT = 0.002


def tempered(
    logits: np.ndarray, days: np.ndarray, temperatures: np.ndarray
) -> np.ndarray:
    """Divide each example's logits by the temperature for its length."""
    temperature = np.interp(np.log(days), np.log(CALIBRATED_DAYS), temperatures)
    return logits / temperature[:, None]


def doubted(logits: np.ndarray, doubt: float) -> np.ndarray:
    """Return probabilities, of which the share ``doubt`` is spread over all classes."""
    return (1 - doubt) * softmax(logits, axis=1) + doubt / logits.shape[1]


def calibrated(
    logits: np.ndarray, days: np.ndarray, temperatures: np.ndarray, doubt: float
) -> np.ndarray:
    """Return the logarithms of calibrated probabilities."""
    return np.log(doubted(tempered(logits, days, temperatures), doubt))


def fit_calibration(
    logits: np.ndarray, truth: np.ndarray, days: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the temperatures and the doubt that best explain held-out answers."""
    from scipy.optimize import minimize

    def unpack(logs: np.ndarray) -> tuple[np.ndarray, float]:
        return np.exp(logs[1:]), float(expit(logit(USUAL_DOUBT) + 2 * logs[0]))

    def cost(logs: np.ndarray) -> float:
        fitted = calibrated(logits, days, *unpack(logs))
        # The prior settles lengths that have few examples, or no mistakes.
        return 2 * logs @ logs - fitted[np.arange(truth.size), truth].sum()

    start = np.zeros(1 + len(CALIBRATED_DAYS))
    return unpack(minimize(cost, start, method="L-BFGS-B").x)
