"""The files that an offline command is given."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from ebbnet.errors import InvalidSetting
from ebbnetd.settings import Settings, load_settings, settings_for


def is_settings(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def settings_in(
    file: Path | None = None, *, config: Path | None = None, name: str | None = None
) -> Settings:
    """Settings of one model, from a network, a settings file, or a network in place of its own."""
    if file and is_settings(file):
        file, config = None, file
    if not config:
        assert file
        return settings_for(file, "offline")  # no topic is named after it, so any file name will do
    settings = load_settings(config)
    model = settings.model(name)
    return replace(settings, models=(replace(model, network=file or model.network),))


def check_outputs(outputs: Iterable[Path | None], inputs: Sequence[Path]) -> None:
    """Refuse now what would fail, or destroy an input, after all the work."""
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if not path.parent.is_dir():
            raise InvalidSetting(f"cannot write {path}: there is no folder {path.parent}")
        if path.resolve() in taken:
            raise InvalidSetting(f"{path} is in use by this command; write to another file")
        taken.add(path.resolve())
