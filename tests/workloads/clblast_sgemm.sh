#!/bin/sh
# Builds clblast_sgemm.c into $WORKLOAD_BUILD (if stale) and runs it. Optional argument: seed.
set -eu
src=$(dirname "$0")/clblast_sgemm.c
out=${WORKLOAD_BUILD:-${TMPDIR:-/tmp}/cltape-workloads-$(id -u)}
mkdir -p "$out"
if ! [ "$out/clblast_sgemm" -nt "$src" ]; then
  # The rename is atomic, so a copy running at the same time never executes a half-linked file.
  tmp=$(mktemp -d "$out/build.XXXXXX")
  cc -O1 -Wall "$src" -o "$tmp/clblast_sgemm" -lclblast -lOpenCL -lm || { rm -r "$tmp"; exit 1; }
  mv -f "$tmp/clblast_sgemm" "$out/"
  rmdir "$tmp"
fi
exec "$out/clblast_sgemm" "$@"
