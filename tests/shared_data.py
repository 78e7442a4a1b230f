"""Public networks and streams that are kept beside the repository, not in it."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

NETWORKS = (
    *("asia", "child", "alarm", "insurance", "hailfinder", "hepar2", "win95pts", "water"),
    *("andes", "pathfinder", "pigs", "barley", "munin1", "link", "diabetes"),
)
ABSENT = "is not in ../shared"


def shared(name):
    """The path of a shared file. Skips the test when the file is absent."""
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"{name} {ABSENT}")
    return path
