"""The settings file, and the same settings from the command line."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from ebbnet import Network, load, reword, with_levels
from ebbnet.errors import InvalidSetting
from ebbnet.model.levels import Sources
from ebbnet.model.vocabulary import MISSING_WORDS
from ebbnet.model.wording import split_wording
from ebbnetd.assembly.settings import Assembly, Predictions, Source, Topic, check_sources
from ebbnetd.fleet.settings import Fleet
from ebbnetd.protocol.limits import Limits
from ebbnetd.protocol.topics import Topics, check_model_name
from ebbnetd.store.folder import DEFAULT_ROOT
from ebbnetd.store.retention import Retention
from ebbnetd.transports import Broker
from ebbnetd.transports.filters import matches

TopicKind = Literal["cases", "queries", "control", "replies", "events", "rejects"]


class LevelSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """A coarser network for the same question."""

    network: str
    sources: dict[str, str | list[str]] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)

    def load(self) -> tuple[Network, Sources]:
        path = Path(self.network)
        network = reword(load(path), variables=self.variables)
        network.name = path.name.partition(".")[0]
        return network, self.sources


class ModelSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """A `[models.NAME]` table. Its other keys are the learner's, and are gathered in `learning`."""

    name: str
    network: Path
    state: Path
    keyed: bool = False
    missing: tuple[str, ...] = MISSING_WORDS
    topics: dict[TopicKind, Topic] = field(default_factory=dict)
    reply_topics: tuple[Topic, ...] = ()
    levels: tuple[LevelSettings, ...] = ()
    learning: dict[str, Any] = field(default_factory=dict)
    wording: dict[str, Any] = field(default_factory=dict)
    sources: tuple[Source, ...] = ()
    assembly: Assembly = Assembly()
    predictions: Predictions | None = None

    def __post_init__(self) -> None:
        check_model_name(self.name)
        check_sources(self.sources, self.assembly)

    def load(self) -> Network:
        """The network, reading cases as these settings say."""
        network = reword(load(self.network), missing=self.missing, variables=self.wording)
        return with_levels(network, (level.load() for level in self.levels))

    def topics_on(self, separator: str) -> Topics:
        bound: dict[Any, str] = self.topics
        return Topics.of(self.name, separator)._replace(**bound)

    def cases_filter(self, separator: str) -> str:
        """On MQTT a key follows the topic. `cases/#` takes in `cases` too, where it is missing."""
        cases = self.topics_on(separator).cases
        return f"{cases}/#" if self.keyed and separator == "/" else cases

    def predictions_on(self, separator: str) -> str:
        bound = self.predictions and self.predictions.topic
        return bound or separator.join(("ebbnet", self.name, "predictions"))


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    models: tuple[ModelSettings, ...]
    broker: Broker = Broker()
    metrics: str = "127.0.0.1:9464"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"
    unready_after_loss_seconds: Annotated[float, Meta(ge=0)] = 10
    limits: Limits = Limits()
    retention: Retention = Retention()
    fleet: Fleet | None = None

    def __post_init__(self) -> None:
        self.metrics_address()
        _check_apart(self.models, "." if self.broker.is_kafka else "/")
        for model in self.models:
            if self.broker.is_kafka and any({*"+#*"} & set(s.topic) for s in model.sources):
                raise InvalidSetting(f"Kafka has no wildcards; give {model.name} a source a topic")
            if self.fleet and model.keyed and model.sources:
                raise InvalidSetting(
                    f"a fleet deals out the keys of {model.name} by the partitions of its cases "
                    "topic, so it cannot have `sources`; serve it alone, or without `keyed`"
                )

    def metrics_address(self) -> tuple[str, int]:
        host, _, port = self.metrics.rpartition(":")
        if not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) < 2**16):
            raise InvalidSetting(f"metrics needs HOST:PORT, unlike {self.metrics!r}")
        return host.strip("[]") or "127.0.0.1", int(port)

    def model(self, name: str | None = None) -> ModelSettings:
        """The model of that name, or with no name the only one."""
        found = [model for model in self.models if name in (None, model.name)]
        if len(found) != 1:
            names = ", ".join(model.name for model in self.models)
            raise InvalidSetting(f"choose one of the settings' models with --name: {names}")
        return found[0]


def load_settings(path: Path) -> Settings:
    """Reads a TOML file. Its relative paths start from its own folder."""
    try:
        return _read(tomllib.loads(path.read_text("utf-8-sig")), path.parent)
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InvalidSetting(f"{path} is not a settings file in UTF-8 TOML: {error}") from None
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InvalidSetting(f"in {path}: {error}") from None


def settings_for(network: Path, name: str | None = None) -> Settings:
    """The defaults for one network, named after its file up to the first dot."""
    name = name or network.name.partition(".")[0]
    return Settings((ModelSettings(name, network, DEFAULT_ROOT / name),))


def overridden(
    settings: Settings,
    *,
    broker: str | None = None,
    metrics: str | None = None,
    state: Path | None = None,
    keyed: bool = False,
    role: str | None = None,
    **learning: object,
) -> Settings:
    """With the flags that were given, then with what the environment says of the broker."""
    given = {name: value for name, value in learning.items() if value is not None}
    models = []
    for model in settings.models:
        folder = state and (state if len(settings.models) == 1 else state / model.name)
        changes = {"state": folder or model.state, "learning": model.learning | given}
        models.append(replace(model, keyed=model.keyed or keyed, **changes))
    address = replace(settings.broker, url=broker or settings.broker.url).with_environment()
    fleet = settings.fleet
    if role is not None:
        fleet = _convert(msgspec.to_builtins(fleet or Fleet()) | {"role": role}, Fleet, "--fleet")
    if fleet and not address.is_kafka:
        raise InvalidSetting("a fleet runs on Kafka's consumer groups; give a kafka:// broker")
    metrics = metrics or settings.metrics
    return replace(settings, models=tuple(models), broker=address, metrics=metrics, fleet=fleet)


def _read(table: dict[str, Any], folder: Path) -> Settings:
    root = _path(folder, table.pop("state", str(DEFAULT_ROOT)), "state")
    models = table.pop("models", None)
    if not isinstance(models, dict) or not models:
        raise InvalidSetting('add a table for each model: [models.NAME], then network = "FILE"')
    read = [_read_model(name, model, folder, root) for name, model in models.items()]
    settings: Settings = _convert(table | {"models": read}, Settings, "the settings")
    files = {
        name: str(_path(folder, value, name))
        for name, value in msgspec.structs.asdict(settings.broker).items()
        if name.endswith("_file") and value
    }
    return replace(settings, broker=replace(settings.broker, **files))


def _read_model(name: str, table: object, folder: Path, root: Path) -> ModelSettings:
    where = f"[models.{name}]"
    if not isinstance(table, dict) or "network" not in table:
        raise InvalidSetting(f'{where} must be a table that has network = "FILE"')
    ours = set(ModelSettings.__struct_fields__) - {"name", "learning", "wording"}
    fields = {key: value for key, value in table.items() if key in ours}
    if isinstance(wanted := fields.get("predictions"), bool):
        fields["predictions"] = {} if wanted else None
    fields["learning"] = {key: value for key, value in table.items() if key not in ours}
    fields["learning"], fields["wording"] = split_wording(fields["learning"])
    for key in {"network", "state"} & fields.keys():
        fields[key] = _path(folder, fields[key], f"{where} {key}")
    defaults = {"name": name, "state": root / name}
    model: ModelSettings = _convert(defaults | fields, ModelSettings, where)
    paths = (str(_path(folder, level.network, where)) for level in model.levels)
    levels = (replace(level, network=path) for level, path in zip(model.levels, paths, strict=True))
    return replace(model, levels=tuple(levels))


def _path(folder: Path, value: object, where: str) -> Path:
    try:
        return folder / Path(_convert(value, str, where)).expanduser()
    except RuntimeError:
        raise InvalidSetting(f"{where}: {value} is in no known user's home; spell it out") from None


def _convert(value: object, kind: type, where: str) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise InvalidSetting(f"{where}: {error}") from None


def _check_apart(models: tuple[ModelSettings, ...], separator: str) -> None:
    """Models may read the same cases. Other sharing would feed the daemon its own messages."""
    folders: dict[Path, str] = {}
    uses: dict[str, tuple[str, str]] = {}
    for model in models:
        if (other := folders.setdefault(model.state.resolve(), model.name)) != model.name:
            raise InvalidSetting(f"{other} and {model.name} need a state folder each")
        topics = list(model.topics_on(separator)._asdict().items())
        topics += [("cases", source.topic) for source in model.sources]
        topics += [("predictions", model.predictions_on(separator))] * bool(model.predictions)
        for kind, topic in topics:
            owner, use = uses.setdefault(topic, (model.name, kind))
            if use != kind or (owner != model.name and kind in ("queries", "control")):
                raise InvalidSetting(
                    f"the topic {topic} carries both the {use} of {owner} and the {kind} of "
                    f"{model.name}; give each its own"
                )
            if kind != "cases" and {"+", "#"} & set(topic):
                raise InvalidSetting(f"the {kind} topic of {model.name} cannot have wildcards")
    for model in models if separator == "/" else ():
        taken = _mqtt_cases(model)
        for topic, (owner, use) in uses.items():
            if use != "cases" and matches(taken, topic):
                raise InvalidSetting(
                    f"the cases of {model.name} would take in {topic}, the {use} of {owner}; "
                    "narrow its topics.cases, or its sources' topics"
                )


def _mqtt_cases(model: ModelSettings) -> list[str]:
    """The topics whose messages a model learns."""
    if model.keyed and {"+", "#"} & set(model.topics_on("/").cases):
        raise InvalidSetting(
            f"keys follow the cases topic of {model.name}, so it takes no wildcard"
        )
    return [model.cases_filter("/"), *(source.topic for source in model.sources)]
