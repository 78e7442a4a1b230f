"""The running daemon. A case goes through `intake`, the journal and the `writer`'s `ledger` into a
`view`, from which `queries`, `control` and the metrics read."""
