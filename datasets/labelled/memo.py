"""Small facts about many files, kept in the user's cache so that listing a set a second time reads no pixels."""

import hashlib
import os
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tumordet.core.cache import cache_folder
from tumordet.core.errors import InputError
from tumordet.core.files import replacing, stamp
from tumordet.core.parallel import ordered_map


def remembered(kind: str, depends: Sequence[Sequence[Path]], compute: Callable[[int], Any]) -> list[Any]:
    """`compute(i)` as an array for each item, or the InputError it raised, which is not remembered.

    `depends[i]` holds the files that item i depends on. Values are text, numbers or records, of one shape for a `kind`.
    """
    if not depends:
        return []
    place = hashlib.sha256(os.fsencode(depends[0][0].absolute())).hexdigest()[:16]
    store = cache_folder() / "listings" / f"{kind}-{place}.npz"
    stamps = [stamp(files) for files in depends]
    known = {}
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), store.open("rb") as file, np.load(file) as saved:
        known = dict(zip(saved["stamps"].tolist(), saved["values"], strict=True))

    def attempt(at: int) -> np.ndarray | InputError:
        try:
            return np.asarray(compute(at))
        except InputError as error:
            return error

    missing = [at for at, key in enumerate(stamps) if key not in known]
    known |= {stamps[at]: value for at, value in zip(missing, ordered_map(attempt, missing), strict=True)}
    good = {key: known[key] for key in stamps if not isinstance(known[key], InputError)}
    if any(stamps[at] in good for at in missing):
        with suppress(OSError), replacing(store) as draft:  # a read-only cache only costs time
            np.savez(draft, stamps=list(good), values=list(good.values()))
    return [known[key] for key in stamps]
