"""What a model's parts share: with the daemon's other models, and with one another."""

from typing import NamedTuple

from ebbnetd.metrics.health import Health
from ebbnetd.metrics.instruments import Instruments
from ebbnetd.service.answering.exchange import Exchange, ReplyTopics
from ebbnetd.service.answering.scheduler import Scheduler
from ebbnetd.service.outbox import Outbox
from ebbnetd.service.writing.insistence import Insistence
from ebbnetd.settings import ModelSettings, Settings
from ebbnetd.transports import Message, Transport


class Surroundings(NamedTuple):
    """One for a daemon."""

    settings: Settings
    instruments: Instruments
    health: Health
    scheduler: Scheduler


class Links:
    """One model's ties to the broker and to its operators."""

    def __init__(self, model: ModelSettings, transport: Transport, around: Surroundings) -> None:
        self.model, self.transport = model.name, transport
        self.settings, self.instruments, self.health, self.scheduler = around
        self.topics = model.topics_on(transport.separator)
        self.reply_topics = ReplyTopics(self.topics, model.reply_topics, transport.separator)
        self.predictions = model.predictions_on(transport.separator)
        self.outbox = Outbox(
            model.name, self.topics, self.predictions, transport, around.instruments
        )
        self.insist = Insistence(model.name, around.health)

    def exchange(self, message: Message) -> Exchange:
        return Exchange(message, self.transport, self.reply_topics, self.settings.limits)

    def report(self, kind: str, message: str) -> None:
        self.health.report(kind, message, model=self.model)
