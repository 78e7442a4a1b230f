"""The settings file that `ebbnet init` writes beside the network that it proposes."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ebbnet.proposal import Proposal

SETTINGS = """\
# Edit freely, then run `ebbnet check` on this file.

[models.{name}]
network = {network}
targets = [{targets}]  # scored on every case, and what "auto" tunes its memory for
mode = "auto"  # or "fading", "accumulating" or "fixed"; `ebbnet learn --compare` scores them
# mss = 1000  # in fading mode, the most cases that a row remembers

# Any variable can learn in its own way, and answer to other names:
# [models.{name}.variables.{variable}]
# mss = 200
# aliases = ["another_name"]
"""


def settings_text(proposal: Proposal, network_file: Path, assembly: Mapping[str, Any]) -> str:
    network = proposal.network
    text = SETTINGS.format(
        name=network.name,
        network=_toml(network_file.name),
        targets=_toml(proposal.target) if proposal.target else "",
        variable=_toml(network.variables[0]),
    )
    lines = "".join(_assembly(assembly, set(network.variables)))
    return f"{text}\n[models.{network.name}.assembly]\n{lines}" if lines else text


def _assembly(assembly: Mapping[str, Any], kept: set[str]) -> Iterator[str]:
    """Only for the variables that the network came to have."""
    if dials := [key for key in ("hour", "weekday") if assembly.get(key) in kept]:
        yield from (f"{key} = {_toml(assembly[key])}\n" for key in ("time", *dials))
    for variable, of in assembly.get("previous", {}).items():
        if {variable, of} <= kept:
            yield f"previous.{_toml(variable)} = {_toml(of)}\n"


def _toml(text: str) -> str:
    return '"{}"'.format(re.sub(r'["\\\x00-\x1f\x7f]', lambda m: f"\\u{ord(m[0]):04x}", text))
