"""scikit-learn's check that a classifier is fitted, without its slow import."""

from astrosift import Classifier


def require_fitted(classifier: Classifier) -> None:
    """Raise `~sklearn.exceptions.NotFittedError` unless the classifier has learned."""
    if not hasattr(classifier, "classes_"):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(classifier)
