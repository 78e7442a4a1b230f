#!/bin/sh
# Who may do what with one model. The four users stand for four roles; name your own in
# DAEMON, PUBLISHER, ASKER and OPERATOR. Kafka's own scripts must be on PATH.
#
#     acls.sh MODEL --bootstrap-server HOST:PORT [--command-config admin.properties]
set -eu
model=${1:?usage: acls.sh MODEL --bootstrap-server HOST:PORT}
shift
topic=ebbnet.$model

# The daemon creates and uses the model's topics, groups and transactions.
daemon="--add --allow-principal User:${DAEMON:-ebbnet} --resource-pattern-type prefixed"
kafka-acls.sh "$@" $daemon --operation Create --operation Read --operation Write --topic "$topic."
kafka-acls.sh "$@" $daemon --operation Read --group ebbnet-
kafka-acls.sh "$@" $daemon --operation Write --transactional-id "ebbnet-$model."

# Each role writes to one topic, and reads its replies from a topic that is its alone.
for role in "${PUBLISHER:-publisher} cases" "${ASKER:-asker} queries" "${OPERATOR:-operator} control"
do
    user=${role% *}
    replies=$topic.replies.$user
    kafka-topics.sh "$@" --create --if-not-exists --topic "$replies" --partitions 1 \
        --config retention.ms=3600000
    kafka-acls.sh "$@" --add --allow-principal "User:$user" --operation Write --topic "$topic.${role#* }"
    kafka-acls.sh "$@" --add --allow-principal "User:$user" --operation Read --topic "$replies"
done

kafka-acls.sh "$@" --add --allow-principal "User:${OPERATOR:-operator}" --operation Read \
    --topic "$topic.events" --topic "$topic.rejects"
