"""Read a cohort, save each scan's outputs, and gather every lesion in one table.

    python examples/cohort.py SCANS OUT

SCANS is a folder, zip or URL of scans, and OUT is a folder to write.
"""

import sys
from pathlib import Path

import pandas as pd

from tumordet import Detector


def main(scans: str, out: str) -> None:
    detector = Detector.load()
    tables = []
    for result in detector.predict_many(scans):
        print(result)
        tables.append(result.lesion_table())
        if result.error is None:
            result.save(out)

    lesions = pd.concat(tables, ignore_index=True)
    Path(out).mkdir(parents=True, exist_ok=True)
    lesions.to_json(Path(out, "cohort.json"), orient="records", indent=1)
    print(f"Scans: {len(tables)}. Lesions: {len(lesions)}.")
    print(lesions.groupby("label")[["score", "volume_ml"]].mean().to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
