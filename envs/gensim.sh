#!/usr/bin/env bash
# Builds gensim's source release for the Python given. The C files in it are too old for Python 3.15.
set -euo pipefail

version=4.4.0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$1" -m pip download --quiet --no-deps --no-binary gensim --dest "$work" "gensim==$version"
tar -xf "$work"/*.tar.gz -C "$work" --strip-components 1 --exclude '*.c' --exclude '*.cpp'
# The release lacks this module's source. It serves edit distances, which fastText does not use.
echo "FastSS = editdist = None" >"$work/gensim/similarities/fastss.pyx"
"$1" -m pip install --quiet --no-deps "$work"
