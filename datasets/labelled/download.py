"""Downloading the Figshare set (doi:10.6084/m9.figshare.1512427, version 8, CC BY 4.0)."""

from pathlib import Path

from tumordet.core.cache import cache_folder
from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import Sets

# The host figshare.com/ndownloader answers scripts with an empty page.
FILES_URL = "https://ndownloader.figshare.com/files"
ARTICLE_URL = "https://doi.org/10.6084/m9.figshare.1512427"
FILES = {  # name: (ID, md5)
    "cvind.mat": (7005344, "5ea82eb3212c9fcb84290ccf0beb486d"),
    "brainTumorDataPublic_1-766.zip": (3381290, "74b949ad33f042e6e103523091cd1428"),
    "brainTumorDataPublic_767-1532.zip": (3381296, "7e8a875500d2c8a346f270538e29890e"),
    "brainTumorDataPublic_1533-2298.zip": (3381293, "8227bf6080cb71f15a88be8d25c79ae7"),
    "brainTumorDataPublic_2299-3064.zip": (3381302, "b378a80d6174e5317d59eb28430c6652"),
}


def fetch_figshare() -> Path:
    """The folder in the cache that holds the four zips and `cvind.mat`. Only what is missing or damaged is fetched."""
    import pooch
    import requests

    folder = cache_folder() / "figshare"
    for name, (number, md5) in FILES.items():
        url = f"{FILES_URL}/{number}"
        try:
            pooch.retrieve(url, f"md5:{md5}", name, folder, downloader=pooch.HTTPDownloader(timeout=60))
        except (ValueError, requests.RequestException) as error:
            if isinstance(error, requests.HTTPError) and error.response is not None:
                why = Sets.REFUSED(status=error.response.status_code)
            else:
                why = Sets.UNREACHABLE() if isinstance(error, OSError) else Sets.WRONG_CHECKSUM()
            raise InputError(url, Sets.DOWNLOAD_FAILED(name=name, why=why, url=ARTICLE_URL)) from error
    return folder
