"""The ebbnet service: protocol, transports, store, metrics, client and command line."""
