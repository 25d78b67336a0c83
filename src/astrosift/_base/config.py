"""Settings that do not change results."""

import os

import platformdirs
from astropy.config import ConfigItem, ConfigNamespace


class Conf(ConfigNamespace):
    """Settings for downloads. Change one for a while with ``conf.set_temp``."""

    rootname = "astrosift"

    cache_dir = ConfigItem(
        os.environ.get("ASTROSIFT_CACHE") or platformdirs.user_cache_dir("astrosift"),
        "Folder for downloads (environment: ASTROSIFT_CACHE).",
    )
    mirror = ConfigItem(
        os.environ.get("ASTROSIFT_MIRROR", ""),
        "Ask MIRROR/host/path in place of each archive (environment: ASTROSIFT_MIRROR).",
    )
    offline = ConfigItem(False, "Use only survey data that are already in the cache.")
    timeout = ConfigItem(60.0, "Seconds to wait for an archive to answer.")
    attempts = ConfigItem(4, "Times to try a download.")
    retry_wait = ConfigItem(1.0, "Seconds before the first retry; then it doubles.")
    run_dir = ConfigItem(
        "", "Where workers note the hosts that are down. A run sets it."
    )


conf = Conf()
"""The settings in force."""
