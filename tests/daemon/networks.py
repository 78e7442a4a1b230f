"""A small network whose every kind of value can be written by hand."""

from ebbnet import Network, Node


def garden():
    """Wet grass is impossible with neither rain nor a sprinkler."""
    return Network(
        [
            Node("Rain", ["yes", "no"], table=[0.2, 0.8]),
            Node("Sprinkler", ["on", "off"], ["Rain"], [[0.1, 0.9], [0.4, 0.6]]),
            Node(
                "Grass",
                ["wet", "dry"],
                ["Rain", "Sprinkler"],
                [[[0.99, 0.01], [0.8, 0.2]], [[0.9, 0.1], [0.0, 1.0]]],
            ),
            Node("Heat", ["None", "mild", "hot"], table=[0.2, 0.5, 0.3], edges=[-50, 5, 25, 60]),
        ],
        "garden",
    )


IMPOSSIBLE = {"Rain": "no", "Sprinkler": "off", "Grass": "wet"}
