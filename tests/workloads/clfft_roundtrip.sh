#!/bin/sh
# Builds clfft_roundtrip.c into $WORKLOAD_BUILD (if stale) and runs it. Optional argument: seed.
set -eu
src=$(dirname "$0")/clfft_roundtrip.c
out=${WORKLOAD_BUILD:-${TMPDIR:-/tmp}/cltape-workloads-$(id -u)}
mkdir -p "$out"
if ! [ "$out/clfft_roundtrip" -nt "$src" ]; then
  # The rename is atomic, so a copy running at the same time never executes a half-linked file.
  tmp=$(mktemp -d "$out/build.XXXXXX")
  cc -O1 -Wall "$src" -o "$tmp/clfft_roundtrip" -lclFFT -lOpenCL -lm || { rm -r "$tmp"; exit 1; }
  mv -f "$tmp/clfft_roundtrip" "$out/"
  rmdir "$tmp"
fi
exec "$out/clfft_roundtrip" "$@"
