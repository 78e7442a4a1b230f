#!/bin/sh
# Puts the real brokers, their clients and Prometheus under .cache/brokers. It needs no root, and
# changes nothing outside the checkout but Maven's own cache.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
cache=$here/../../.cache/brokers
mkdir -p "$cache/bin"
PATH=$cache/bin:$PATH:/usr/sbin

have() { command -v "$1" >/dev/null; }
need() { have "$1" || { echo "The tests on real brokers need $2." >&2; exit 1; }; }

unpack_debian_packages() {
    need apt-get "Mosquitto, kcat and Prometheus on PATH, or apt-get to fetch them"
    mkdir -p "$cache/apt/lists/partial" "$cache/apt/archives/partial"
    set -- -qq -o Dir::State::lists="$cache/apt/lists" -o Dir::Cache="$cache/apt" \
        -o Dir::Cache::archives="$cache/apt/archives" -o Debug::NoLocking=1 \
        -o APT::Sandbox::User="$(id -un)"
    apt-get "$@" update
    apt-get "$@" install --reinstall --download-only --no-install-recommends \
        mosquitto mosquitto-clients kcat prometheus
    for package in "$cache"/apt/archives/*.deb; do dpkg -x "$package" "$cache/debian"; done
    rm -r "$cache/apt"
    libraries=$(find "$cache/debian" -name '*.so*' -exec dirname {} + | sort -u | paste -sd:)
    for program in "$cache"/debian/usr/*bin/mosquitto* "$cache"/debian/usr/bin/kcat \
        "$cache"/debian/usr/bin/prom*; do
        wrapper=$cache/bin/$(basename "$program")
        printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "$libraries" "$program" >"$wrapper"
        chmod +x "$wrapper"
    done
}

need java "Java 17 or later"
need openssl openssl
have mosquitto && have mosquitto_rr && have kcat && have prometheus && have promtool ||
    unpack_debian_packages
if ! cmp -s "$here/pom.xml" "$cache/kafka/pom.xml"; then
    need mvn "Maven, to fetch Apache Kafka"
    rm -rf "$cache/kafka"
    mvn -B -q -f "$here/pom.xml" dependency:copy-dependencies -DoutputDirectory="$cache/kafka"
    cp "$here/pom.xml" "$cache/kafka"
    rm -rf "$here/target"
fi
