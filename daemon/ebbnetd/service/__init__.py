"""The running daemon. Start at `daemon.py`, which runs a `model.py` for each model.

A case goes through `intake.py` into the journal. From there `writing/` learns it into the ledger of
`state/`, and hands out a view, from which `answering/` and the metrics read.
"""
