#!/bin/sh
# Installs ebbnet as a user would, with no extras and far from the checkout, and runs its demo.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
unset PYTHONPATH
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1

"${PYTHON:-python3}" -m venv venv
case ${1:-wheel} in
wheel) venv/bin/pip wheel --no-deps "$checkout" && venv/bin/pip install --no-compile ./*.whl ;;
git) venv/bin/pip install --no-compile "git+file://$checkout" ;;
*) echo "usage: $0 [wheel|git]" >&2 && exit 2 ;;
esac

venv/bin/ebbnet demo --seconds 2 >demo.txt
cat demo.txt
grep -Eq ' ([1-9][0-9,]*) learned of \1 sent' demo.txt
