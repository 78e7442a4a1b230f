"""Learning batches of cases, each case once: for the service, the assembler and `ebbnet learn`."""
