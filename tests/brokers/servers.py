"""The four brokers that the tests and benchmarks run, each in a process of its own on loopback."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path

from aiokafka.admin import AIOKafkaAdminClient

from ebbnetd.transports.embedded import HOST, free_port

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache" / "brokers"


def program(name):
    path = os.pathsep.join([str(CACHE / "bin"), os.environ["PATH"], "/usr/sbin"])
    found = shutil.which(name, path=path)
    if found is None:
        raise RuntimeError(f"{name} is missing; `make brokers` fetches it")
    return found


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class Server:
    scheme = "mqtt"

    def __init__(self, folder, port=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = port or free_port()
        self.log = self.folder / "log.txt"
        self.process = None

    @property
    def url(self):
        return f"{self.scheme}://{HOST}:{self.port}"

    @property
    def is_kafka(self):
        return self.scheme == "kafka"

    def topic(self, *levels):
        return ("." if self.is_kafka else "/").join(levels)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process.stdin.close()

    def start(self):
        self.log.unlink(missing_ok=True)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self.command(), stdin=subprocess.PIPE, stdout=log, stderr=log, cwd=self.folder
            )
        deadline = time.monotonic() + 120
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.__exit__()
                raise RuntimeError(f"the broker did not start:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.02)

    def stop(self):
        self.process.terminate()
        self.process.wait(60)
        self.process.stdin.close()

    def restart(self):
        self.stop()
        self.start()

    def is_ready(self):
        return answers(self.port)


class Iotcore(Server):
    """The embedded broker."""

    def command(self):
        return [sys.executable, "-m", "ebbnetd.transports.embedded", str(self.port)]

    @property
    def port_for_mqtt_3(self):
        return self.port + 1


class Noida(Server):
    """Speaks Kafka's protocol, and needs no Java."""

    scheme = "kafka"

    def command(self):
        binary = Path(str(files("noida_db") / "noida-db"))
        binary.chmod(0o755)
        address = ["--host", HOST, "--kafka-port", str(self.port)]
        return [binary, "start", "--only", "kafka", *address, "--data-dir", self.folder / "data"]


class Mosquitto(Server):
    """With the settings that we ship, and then `settings`."""

    def __init__(self, folder, settings="allow_anonymous true"):
        super().__init__(folder)
        self.port_for_mqtt_3 = self.port
        (self.folder / "mosquitto.conf").write_text(
            (ROOT / "deploy/mosquitto/tuning.conf").read_text()
            + f"user {getpass.getuser()}\nsys_interval 1\npersistence_location {self.folder}/\n"
            + f"listener {self.port} {HOST}\n{settings}\n"
        )

    def command(self):
        return [program("mosquitto"), "-c", self.folder / "mosquitto.conf"]


class Kafka(Server):
    """Apache Kafka, as one KRaft node. `listeners` maps further security protocols to ports."""

    scheme = "kafka"

    def __init__(self, folder, settings=None, listeners=None, format_options=(), port=None):
        super().__init__(folder, port)
        ports = {"PLAINTEXT": self.port, **(listeners or {})}
        public = ",".join(f"{name}://{HOST}:{port}" for name, port in ports.items())
        controller = f"{HOST}:{self.port + 1}"
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{public},CONTROLLER://{controller}",
            "advertised.listeners": public,
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,"
            + ",".join(f"{name}:{name}" for name in ports),
            "log.dirs": self.folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.backoff.ms": 200,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            **(settings or {}),
        }
        self.properties = self.folder / "server.properties"
        self.properties.write_text("".join(f"{k}={v}\n" for k, v in properties.items()))
        storage = ["format", "-t", "ebbnetTestsCluster0001", "-c", self.properties]
        tool = java("kafka.tools.StorageTool", *storage, *format_options)
        subprocess.run(tool, check=True, capture_output=True)

    def command(self):
        return java("kafka.Kafka", self.properties)

    def is_ready(self):
        return "Kafka Server started" in self.log.read_text()


@contextlib.asynccontextmanager
async def admin_of(*nodes):
    admin = AIOKafkaAdminClient(bootstrap_servers=[f"{HOST}:{node.port}" for node in nodes])
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(admin.close)
        await admin.start()
        yield admin


def java(main, *arguments):
    if not (CACHE / "kafka").exists():
        raise RuntimeError("Apache Kafka is missing; `make brokers` fetches it")
    # The quick compiler alone: the other would compete with the tests for a small machine's cores.
    options = ["-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    return [program("java"), *options, "-cp", f"{CACHE}/kafka/*", main, *map(str, arguments)]


SERVERS = {"iotcore": Iotcore, "noida": Noida, "mosquitto": Mosquitto, "kafka": Kafka}
