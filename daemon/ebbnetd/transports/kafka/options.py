"""What we ask of aiokafka and the cluster, and what their refusals mean."""

import ssl
from collections.abc import Iterable
from typing import Any

from aiokafka import errors
from aiokafka.conn import create_conn

from ebbnet.errors import InvalidSetting
from ebbnetd.transports.broker import Broker
from ebbnetd.transports.interface import BrokerError, BrokerUnreachable

TIMEOUT_SECONDS = 10
# What aiokafka raises when a broker is away or says no.
FAILURES = (errors.KafkaError, OSError, TimeoutError)
# aiokafka calls these final, and a new producer mends them.
LOST_PLACE = (errors.OutOfOrderSequenceNumber, errors.UnknownProducerId)


def options_for(broker: Broker) -> dict[str, Any]:
    """For every aiokafka client."""
    return {
        "bootstrap_servers": servers(broker.hosts),
        "client_id": "ebbnet",
        "request_timeout_ms": 1000 * TIMEOUT_SECONDS,
        **_security(broker),
    }


def servers(hosts: Iterable[tuple[str, int]]) -> list[str]:
    return [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in hosts]


def refusal(message: str, error: BaseException) -> BrokerError:
    final = isinstance(error, errors.BrokerResponseError) and not error.retriable
    lasting = final and not isinstance(error, LOST_PLACE)
    return BrokerError(message) if lasting else BrokerUnreachable(message)


async def diagnose(broker: Broker) -> BrokerError:
    """aiokafka keeps the cause of a failed start to its log, so try once more by hand."""
    try:
        connection = await create_conn(
            *broker.hosts[0], request_timeout_ms=3000, **_security(broker)
        )
        connection.close()
    except ssl.SSLCertVerificationError as error:
        return BrokerError(f"cannot trust {broker.address}: {error}; check ca_file and the host")
    except (errors.SaslAuthenticationFailed, errors.UnsupportedSaslMechanismError) as error:
        return BrokerError(
            f"{broker.address} refused the login ({type(error).__name__}); check "
            "EBBNET_BROKER_USERNAME, EBBNET_BROKER_PASSWORD and EBBNET_BROKER_SASL_MECHANISM"
        )
    except (errors.KafkaError, ssl.SSLError, ConnectionResetError):
        pass
    except FAILURES as error:
        return BrokerUnreachable(f"cannot reach {broker.address}: {str(error) or 'no answer'}")
    return BrokerUnreachable(
        f"{broker.address} hung up on us; it may be starting, or need TLS (kafkas://), a client "
        "certificate (cert_file) or a login (username)"
    )


def _security(broker: Broker) -> dict[str, Any]:
    tls = broker.tls()
    protocol = "SSL" if tls else "PLAINTEXT"
    password = broker.password()
    # With a certificate alone, the username only says where this user's replies go.
    if broker.username is None or (password is None and broker.cert_file):
        return {"security_protocol": protocol, "ssl_context": tls}
    if password is None:
        raise InvalidSetting("a username needs password_file or EBBNET_BROKER_PASSWORD")
    return {
        "security_protocol": f"SASL_{protocol}",
        "ssl_context": tls,
        # SCRAM never sends the password itself.
        "sasl_mechanism": broker.sasl_mechanism or "SCRAM-SHA-512",
        "sasl_plain_username": broker.username,
        "sasl_plain_password": password,
    }
