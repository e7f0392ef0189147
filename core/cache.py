"""Where downloads and what is worked out from users' files are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The user's cache for this program, or TUMORDET_CACHE. Whoever writes there creates it."""
    return Path(os.environ.get("TUMORDET_CACHE") or platformdirs.user_cache_dir("tumordet")).expanduser()
