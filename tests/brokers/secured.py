"""Real brokers that demand TLS and a login, under the ACLs that we ship."""

import os
import shlex
import subprocess

from tests.brokers.servers import HOST, ROOT, Kafka, Mosquitto, free_port, java, program

USERS = ("ebbnet", "publisher", "asker", "operator")
MODEL = "guarded"


def password_of(user):
    return f"{user}-Zq81-secret"


def make_certificates(folder):
    """NAME.pem and NAME.key for `ca`, for `server` and `asker` under it, and for a `stranger`."""

    def make(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command = ["openssl", "req", "-x509", "-days", "2", "-subj", f"/CN={name}", *key, *files]
        subprocess.run([*command, *options], cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("ca", "-addext", "keyUsage=keyCertSign")
    make("stranger")
    make("server", *signed, "-addext", f"subjectAltName=IP:{HOST}")
    make("asker", *signed)


class SecuredMosquitto(Mosquitto):
    def __init__(self, folder):
        make_certificates(folder)
        passwords = folder / "passwords"
        passwords.write_text("".join(f"{user}:{password_of(user)}\n" for user in USERS))
        subprocess.run([program("mosquitto_passwd"), "-U", passwords], check=True)
        tls = "cafile ca.pem\ncertfile server.pem\nkeyfile server.key\n"
        certificate_port = free_port()
        super().__init__(
            folder,
            f"{tls}password_file passwords\nacl_file {ROOT}/deploy/mosquitto/acl\n"
            f"listener {certificate_port} {HOST}\n{tls}"
            "require_certificate true\nuse_identity_as_username true\n",
        )
        self.password_url = f"mqtts://{HOST}:{self.port}"
        self.certificate_url = f"mqtts://{HOST}:{certificate_port}"
        self.mechanisms = [None]


class SecuredKafka(Kafka):
    """Its plain listener is the administrator's."""

    def __init__(self, folder):
        make_certificates(folder)
        keystore = folder / "keystore.pem"
        keystore.write_text(
            "".join((folder / f"server.{end}").read_text() for end in ("key", "pem"))
        )
        listeners = {"SSL": free_port(), "SASL_SSL": free_port()}
        self.mechanisms = [None, "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]
        login = "listener.name.sasl_ssl.{}.sasl.jaas.config".format
        modules = "org.apache.kafka.common.security"
        plain_users = " ".join(f'user_{user}="{password_of(user)}"' for user in USERS)
        settings = {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": folder / "ca.pem",
            "ssl.client.auth": "required",
            "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
            "sasl.enabled.mechanisms": ",".join(self.mechanisms[1:]),
            login("plain"): f"{modules}.plain.PlainLoginModule required {plain_users};",
            login("scram-sha-256"): f"{modules}.scram.ScramLoginModule required;",
            login("scram-sha-512"): f"{modules}.scram.ScramLoginModule required;",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        }
        scram = [
            f"--add-scram={mechanism}=[name={user},password={password_of(user)}]"
            for mechanism in self.mechanisms[2:]
            for user in USERS
        ]
        super().__init__(folder, settings, listeners, scram)
        self.password_url = f"kafkas://{HOST}:{listeners['SASL_SSL']}"
        self.certificate_url = f"kafkas://{HOST}:{listeners['SSL']}"

    def start(self):
        super().start()
        for name, main in {
            "kafka-acls.sh": "AclCommand",
            "kafka-topics.sh": "TopicCommand",
        }.items():
            command = shlex.join(java(f"org.apache.kafka.tools.{main}"))
            (self.folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (self.folder / name).chmod(0o755)
        subprocess.run(
            [ROOT / "deploy/kafka/acls.sh", MODEL, "--bootstrap-server", f"{HOST}:{self.port}"],
            env=os.environ | {"PATH": f"{self.folder}{os.pathsep}{os.environ['PATH']}"},
            check=True,
        )
