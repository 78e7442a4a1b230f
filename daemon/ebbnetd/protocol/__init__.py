"""What travels over the broker: topics, encodings, messages and their limits. No I/O here."""
