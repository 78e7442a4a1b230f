"""Where a broker is, and how to prove to it who we are."""

import os
import ssl
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import msgspec

from ebbnet.errors import InvalidSetting

EMBEDDED_URL = "mqtt://127.0.0.1:18830"
DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "kafka": 9092, "kafkas": 9093}
ENVIRONMENT_PREFIX = "EBBNET_BROKER_"


class Broker(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[broker]` table of the settings. It holds no secret, so it is safe to print.

    Each field can also come from the environment, as `EBBNET_BROKER_CA_FILE` and so on. A password
    comes from `password_file` or from `EBBNET_BROKER_PASSWORD`.
    """

    url: str | None = None  # None is the embedded broker
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    username: str | None = None
    password_file: str | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None

    def __post_init__(self) -> None:
        _parse(self.address)

    def with_environment(self) -> "Broker":
        """Fills the fields that are not set from the environment."""
        fields = {
            name: value or os.environ.get(ENVIRONMENT_PREFIX + name.upper()) or None
            for name, value in msgspec.structs.asdict(self).items()
        }
        try:
            return msgspec.convert(fields, Broker)
        except msgspec.ValidationError as error:
            raise InvalidSetting(f"in the {ENVIRONMENT_PREFIX}* variables: {error}") from None

    @property
    def embedded(self) -> bool:
        return self.url is None

    @property
    def address(self) -> str:
        return self.url or EMBEDDED_URL

    @property
    def is_kafka(self) -> bool:
        return _parse(self.address)[0].startswith("kafka")

    @property
    def hosts(self) -> list[tuple[str, int]]:
        return _parse(self.address)[1]

    def password(self) -> str | None:
        if self.password_file is None:
            return os.environ.get(ENVIRONMENT_PREFIX + "PASSWORD")
        try:
            return Path(self.password_file).read_text().rstrip("\r\n")
        except OSError as error:
            raise InvalidSetting(f"cannot read the broker's password_file: {error}") from None

    def tls(self) -> ssl.SSLContext | None:
        """A context that verifies the broker, if the URL or a certificate file asks for TLS."""
        if not (_parse(self.address)[0].endswith("s") or self.ca_file or self.cert_file):
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                passphrase = os.environ.get(ENVIRONMENT_PREFIX + "KEY_PASSWORD", "")
                context.load_cert_chain(self.cert_file, self.key_file, passphrase)
        except OSError as error:
            files = ", ".join(filter(None, (self.ca_file, self.cert_file, self.key_file)))
            raise InvalidSetting(f"cannot load the TLS files ({files}): {error}") from None
        return context


def _parse(url: str) -> tuple[str, list[tuple[str, int]]]:
    if "@" in url:
        raise InvalidSetting(
            "a broker's URL must not hold credentials, which would show in logs and process lists; "
            f"set {ENVIRONMENT_PREFIX}USERNAME and {ENVIRONMENT_PREFIX}PASSWORD"
        )
    scheme, _, rest = url.strip().rstrip("/").partition("://")
    scheme = scheme.lower()
    try:
        hosts = [_host(part.strip(), DEFAULT_PORTS[scheme]) for part in rest.split(",")]
    except (KeyError, ValueError):
        hosts = []
    if not hosts or (len(hosts) > 1 and scheme.startswith("mqtt")):
        raise InvalidSetting(
            f"{url!r} is not a broker's URL; write mqtt://host:port or "
            "kafka://host:port[,host:port], or mqtts:// and kafkas:// for TLS"
        )
    return scheme, hosts


def _host(text: str, default_port: int) -> tuple[str, int]:
    parts = urlsplit("//" + text)
    if not parts.hostname or parts.netloc != text:
        raise ValueError(text)
    return parts.hostname, parts.port or default_port
