"""One model on many machines, coordinated by Kafka alone.

A model is cut into shards: one for each partition of a keyed model's cases, or else just one. A
consumer group gives each shard an owner, who runs it as a lone daemon would, and publishes it whole
to a compacted topic. That checkpoint holds the offsets that go with its tables, so the next owner
needs no disk: it restores the checkpoint and reads on. Checkpoints are written in transactions
under the shard's name, and a new owner's first act is to take that name, which fences the last.
"""
