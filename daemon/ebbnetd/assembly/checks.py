"""Whether a model's assembly fits its network, found out before anything starts."""

from collections.abc import Sequence

from ebbnet import Network
from ebbnet.errors import EbbnetError, InvalidSetting
from ebbnet.model.vocabulary import Vocabulary
from ebbnetd.assembly.predictions import thresholds
from ebbnetd.assembly.rules import Rules, rules_of
from ebbnetd.assembly.settings import Source
from ebbnetd.settings import ModelSettings, Settings


def rules_for(model: ModelSettings, network: Network | None, settings: Settings) -> Rules:
    bounds = settings.limits.keys, settings.retention.ids
    vocabulary = network.vocabulary if network else None
    return rules_of(model.assembly, model.sources, vocabulary, model.keyed, *bounds)


def check_assembly(model: ModelSettings, network: Network, targets: Sequence[str]) -> None:
    rules_of(model.assembly, model.sources, network.vocabulary, model.keyed, 1, 1)
    for source in model.sources:
        _check_source(source, network.vocabulary)
    for name, _ in thresholds(network, model.predictions) if model.predictions else ():
        if name not in targets:
            raise InvalidSetting(f"predictions.probability names {name}; add it to `targets`")


def _check_source(source: Source, vocabulary: Vocabulary) -> None:
    try:
        for name in (*(source.fields or ()), *source.availability):
            vocabulary.index(name)
        for name, value in source.set.items():
            vocabulary.code(vocabulary.index(name), value, [])
    except EbbnetError as error:
        raise InvalidSetting(f"in the source {source.topic}: {error}") from None
