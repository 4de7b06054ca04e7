#!/usr/bin/env bash
# run.sh [TARGET...]: builds the library with clang under ./fuzz, and runs each target there.
# Its corpus stays for the next run, and an input that fails is kept beside it.
set -euo pipefail

top=$(cd "$(dirname "$0")/../.." && pwd)
[ $# -gt 0 ] || set -- cl asnclp servers values
# shellcheck source=.ci/packages.sh
. "$top/.ci/packages.sh"
install_packages fuzz

flags=(-g -O1 '-fsanitize=address,undefined' -fno-sanitize-recover=all)
mkdir -p fuzz
cd fuzz
[ -f Makefile ] || "$top/configure" -q CC=clang CFLAGS="${flags[*]} -fsanitize=fuzzer-no-link"
make -s libdpr.a
# shellcheck disable=SC2016 # make expands it
read -ra libraries < <(sed -n 's/^dpr_LDADD = libdpr.a/libraries: ; @echo $(LIBS)/p' Makefile | make -s -f Makefile -f - libraries)

for target; do
    clang "${flags[@]}" -fsanitize=fuzzer -I"$top" -o "$target" "$top/tests/fuzz/$target.c" libdpr.a "${libraries[@]}"
    mkdir -p "corpus/$target"
    echo "fuzz: $target"
    "./$target" -max_total_time="${DPR_FUZZ_SECONDS:-60}" -max_len=2048 -timeout=10 -verbosity=0 -print_final_stats=1 \
        -artifact_prefix="$target-" "corpus/$target" "$top/tests/fuzz/seeds/$target"
done
