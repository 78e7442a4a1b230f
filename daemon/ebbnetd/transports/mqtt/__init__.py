"""MQTT 5, through aiomqtt."""

from ebbnetd.transports.mqtt.transport import MqttTransport

__all__ = ["MqttTransport"]
