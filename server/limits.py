"""What one server accepts."""

from dataclasses import dataclass

NAME_LENGTH = 120
NOTE_LENGTH = 4000


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = 1024 * 2**20
    json_bytes: int = 4 * 2**20
    files: int = 5000  # in one upload
    scans: int = 200  # in one case
    voxels: int = 10**9  # in one case
    queue: int = 32  # uploads being received, waiting or being read
