"""The storage of a network's adapting copies: in each array, one row a copy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebbnet.adaptation.auto.recipe import MIXTURE, start_memories
from ebbnet.adaptation.dirichlet import LEAST
from ebbnet.adaptation.layout import HEAD, Copies
from ebbnet.arrays import Flags, Floats, Ints
from ebbnet.jit.lanes import LANES
from ebbnet.model.network import Network, Snapshot
from ebbnet.model.structure import Structure
from ebbnet.monitors.layout import CELL, STREAM, WATCH

AUTO_ARRAYS = ("memories", "stamps", "mixtures")
SPARE_BYTES = 256 << 20


class Stock:
    """Starts with one copy. Only the first `count` rows of the arrays are in use."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self.count = 1
        entries = structure.table_starts[-1]
        self.arrays: dict[str, NDArray[Any]] = {
            "heads": np.zeros((1, 1), HEAD),
            "probabilities": np.zeros((1, entries)),
            "counts": np.zeros((1, entries)),
            "streams": np.zeros((1, 1), STREAM),
            "watches": np.zeros((1, len(structure)), WATCH),
            "witness": np.zeros((1, 0)),
            "cells": np.zeros((1, entries), CELL),
        }
        self.hold_memories(False)

    @property
    def heads(self) -> NDArray[Any]:
        return self.arrays["heads"][: self.count, 0]

    def hold_memories(self, needed: bool) -> None:
        """Makes or frees the arrays that only `auto` needs."""
        room, entries = self.arrays["counts"].shape
        widths = (entries * LANES, entries, len(self.structure) * MIXTURE)
        for name, width in zip(AUTO_ARRAYS, widths, strict=True):
            if name not in self.arrays or self.arrays[name].shape[1] != width * needed:
                self.arrays[name] = np.zeros((room, width * needed))
        self._bundle()

    def hold_witnesses(self) -> None:
        if not self.arrays["witness"].size:
            self.arrays["witness"] = np.zeros(self.arrays["counts"].shape)
            self._bundle()

    def take_witness(self, copy: int) -> None:
        self.hold_witnesses()
        self.arrays["witness"][copy] = self.arrays["probabilities"][copy]
        self.arrays["streams"]["needs_witness"][copy] = False

    def add(self, count: int) -> None:
        """Adds copies of the first copy."""
        used, end = self.count, self.count + count
        if end > len(self.arrays["heads"]):
            self._move(end + self._spare(end) if used > 1 else end)
        for array in map(_bytes, self.arrays.values()):
            array[used:end] = array[0]
        self.count = end

    def take(self, copy: int, source: "Stock", original: int) -> None:
        """Overwrites a copy, but for its profile, and its memories if only one side has any."""
        profile = self.heads["profile"][copy]
        if source.arrays["witness"].size:
            self.hold_witnesses()
        for name, array in self.arrays.items():
            if array.shape[1] == source.arrays[name].shape[1]:
                _bytes(array)[copy] = _bytes(source.arrays[name])[original]
        self.heads["profile"][copy] = profile

    def remove(self, copy: int) -> None:
        """The last copy takes its place."""
        self.count -= 1
        for array in map(_bytes, self.arrays.values()):
            array[copy] = array[self.count]

    def put(self, copy: int, network: Network) -> None:
        """Starts a copy afresh from a network's tables."""
        sizes = network.sample_sizes
        self.arrays["probabilities"][copy] = network.probabilities
        self.arrays["counts"][copy] = _counts(
            network.probabilities, self.structure.per_entry(sizes)
        )
        self.heads["cases"][copy] = network.cases if isinstance(network, Snapshot) else 0
        for name in ("streams", "watches", "cells"):
            self.arrays[name][copy] = 0
        self.arrays["watches"][["recent_weight", "latest_weight"]][copy] = 1
        self.arrays["watches"][["started", "quick_since"]][copy] = self.heads["cases"][copy]

    def table(self, name: str, variable: int) -> Any:
        """A view of a table in every copy; axes: the copy, the parents, then the variable."""
        start, end = self.structure.table_starts[variable : variable + 2]
        shape = (self.count, *self.structure.shapes[variable])
        return self.arrays[name][: self.count, start:end].reshape(shape)

    def resize(self, copies: Ints, variable: int, rows: tuple[slice, ...], sizes: Floats) -> None:
        means = self.table("probabilities", variable)[copies, *rows]
        self.table("counts", variable)[copies, *rows] = _counts(means, sizes)

    def lift_zeros(self, copies: Ints, variable: int, count: float) -> bool:
        """Returns whether there were any."""
        counts = self.table("counts", variable)[copies]
        zeros = counts == 0
        if not zeros.any():
            return False
        counts[zeros] = max(count, LEAST)
        self.table("counts", variable)[copies] = counts
        means = self.table("probabilities", variable)
        lifted = counts / counts.sum(axis=-1, keepdims=True)
        means[copies] = np.where(zeros.any(axis=-1, keepdims=True), lifted, means[copies])
        if self.arrays["witness"].size:
            self.table("witness", variable)[copies] = means[copies]
        return True

    def start_auto(self, copies: Ints, variable: int, frozen: Flags) -> None:
        """Starts a table's memories from its counts. `frozen` is for the whole network."""
        start, end = self.structure.table_starts[variable : variable + 2]
        counts = self.table("counts", variable)[copies]
        memories, stamps, mixture = start_memories(
            counts, frozen[start:end].reshape(counts.shape[1:])
        )
        self.arrays["memories"][copies, start * LANES : end * LANES] = memories.reshape(
            len(copies), -1
        )
        self.table("stamps", variable)[copies] = stamps
        self.arrays["mixtures"][copies, variable * MIXTURE : (variable + 1) * MIXTURE] = mixture

    def _spare(self, count: int) -> int:
        """Generous: room takes no memory until it is used, whereas a move holds up learning."""
        each = sum(array[0].nbytes for array in self.arrays.values())
        return max(count // 2, min(15 * count, SPARE_BYTES // each))

    def _move(self, room: int) -> None:
        for name, array in self.arrays.items():
            self.arrays[name] = np.zeros((room, array.shape[1]), array.dtype)
            _bytes(self.arrays[name])[: self.count] = _bytes(array)[: self.count]
            self._bundle()  # which lets go of the old array

    def _bundle(self) -> None:
        self.copies = Copies(**{name: array.reshape(-1) for name, array in self.arrays.items()})


def parts(arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Plain views of the arrays, one for each field: stored so, they can gain fields later."""
    views: dict[str, NDArray[Any]] = {}
    for name, array in arrays.items():
        fields = array.dtype.names
        views |= {f"{name}.{field}": array[field] for field in fields} if fields else {name: array}
    return views


def _counts(probabilities: Floats, sizes: Floats) -> Floats:
    return np.where(probabilities > 0, np.maximum(probabilities * sizes, LEAST), 0.0)


def _bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """numpy copies records field by field, and bytes much faster."""
    return array.view(np.uint8)
