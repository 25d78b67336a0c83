"""Model families."""

from astrosift import hookimpl


@hookimpl
def astrosift_classifiers() -> dict[str, str]:
    """Offer scikit-learn's classifiers."""
    return {"sklearn": f"{__name__}.sklearn_head:SklearnHead"}
