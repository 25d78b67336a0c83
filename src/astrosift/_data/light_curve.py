"""Light curves."""

from .series import LightCurveResource as LightCurveResource
