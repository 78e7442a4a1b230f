"""The README and the manual: their examples run."""

import gzip
import re
import shutil
import tomllib

import pytest
from typer.main import get_command

import ebbnet
from ebbnetd.cli import app
from tests.docs.manual import ROOT, Reader, examples
from tests.shared_data import shared

# Pages whose `console` and `python` examples need only the files that `reader` lays out.
SELF_CONTAINED = [
    "README.md",
    "docs/library.md",
    "docs/learning.md",
    "docs/monitoring.md",
    "docs/inference.md",
]
PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted(ROOT.glob("docs/*.md")))]


@pytest.fixture
async def reader(tmp_path, monkeypatch, mqtt_broker):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "deploy/ebbnet", "deploy/ebbnet")
    shutil.copy("deploy/ebbnet/clinic.net", ".")
    async with Reader(mqtt_broker.url) as reader:
        yield reader


@pytest.mark.parametrize("page", SELF_CONTAINED)
async def test_a_page_can_be_followed(reader, page):
    assert examples(page, "(?:console|python)")
    await reader.follow(page)


@pytest.mark.parametrize("page", ["docs/networks.md", "docs/cases.md"])
async def test_the_pages_on_files(reader, page):
    # The examples ask no more of the Alarm network than a variable called HR.
    pulse = ebbnet.Node("HR", ["LOW", "HIGH"], table=[0.3, 0.7])
    ebbnet.save(ebbnet.Network([pulse, ebbnet.Node("class", ["a", "b"], ["HR"])]), "alarm.bif.gz")
    reader.keep("ebbnet.toml", '[models.alarm]\nnetwork = "alarm.bif.gz"\n')
    reader.keep("cases.csv", "HR,class\n" + "LOW,a\nHIGH,b\nHIGH,a\n" * 50)
    await reader.follow(page)


async def test_the_pages_on_a_running_daemon(reader):
    reader.keep("patients.csv", "Asia,Smoker\nmaybe,no\n" + "no,yes\nno,no\n" * 1250)
    ebbnet.save(ebbnet.Network([ebbnet.Node("protein", ["low", "high"])]), "barley.bif.gz")
    await reader.type("ebbnet serve clinic.net")
    await reader.follow("docs/client.md")
    await reader.follow("docs/status.md")
    await reader.type("test -s bronchitis.png -a -s protein.png")


async def test_the_tutorial(reader):
    for stream, name in (("elec2", "electricity"), ("noaa_weather", "weather")):
        text = gzip.decompress(shared(f"streams/{stream}.csv.gz").read_bytes())
        reader.keep(f"{name}.csv", text.decode())
    await reader.follow("docs/tutorial.md")


def test_every_command_shown_has_its_options():
    lines = [
        line
        for page in PAGES
        for block in examples(page, "(?:sh|console)")
        for line in re.findall(r"(?:^|[$|&] )ebbnet ([^|#&\n]*)", block.replace("\\\n", ""), re.M)
    ]
    assert len(lines) > 20
    for line in lines:
        command, words = get_command(app), line.split()
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= options, line


def test_every_settings_file_shown_is_toml():
    assert all(tomllib.loads(text) for page in PAGES for text in examples(page, "toml"))
