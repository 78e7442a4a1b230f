"""Kafka, through aiokafka."""

import logging

from ebbnetd.transports.kafka.internals import pass_emptied_markers
from ebbnetd.transports.kafka.transport import KafkaTransport

__all__ = ["KafkaTransport"]

# aiokafka logs each retry as an error, ten a second. Incidents say the same thing once.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())
pass_emptied_markers()
