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
make -s V=0 libdpr.a >build.log 2>&1 || { cat build.log >&2 && exit 1; }
read -ra libraries < <(sed -nE 's/^(DEPS_)?LIBS = //p' Makefile | xargs)

# words TARGET: its dictionary. Those of the two languages come from their sources, and so cannot fall behind.
words() {
    case $1 in
    cl) cat "$top"/cli/{commands,parameters}.def "$top"/cli/args/duration.c "$top"/cli/script/cl_*.c |
        grep -oP '(option|words) = "\K[a-z -]+(?=")|["* ]\K[A-Z][A-Z0-9]+(?=[" ])' | sort -u | sed 's/.*/"&"/' ;;
    asnclp) grep -ohP '["|]\K[A-Z][A-Z0-9 ]*(?=["|])' "$top"/cli/script/asnclp*.c | sort -u | sed 's/.*/" & "/' ;;
    *) cat "$top/tests/fuzz/words/$1" ;;
    esac
}

for target; do
    clang "${flags[@]}" -fsanitize=fuzzer -I"$top" -o "$target" "$top/tests/fuzz/$target.c" libdpr.a "${libraries[@]}"
    mkdir -p "corpus/$target"
    words "$target" >"$target.words"
    echo "fuzz: $target"
    "./$target" -max_total_time="${DPR_FUZZ_SECONDS:-60}" -max_len=2048 -timeout=60 -dict="$target.words" -print_final_stats=1 \
        -artifact_prefix="$target-" "corpus/$target" "$top/tests/fuzz/seeds/$target" 2>"$target.log" ||
        { tail -n 60 "$target.log" >&2 && exit 1; }
    grep -w DONE "$target.log"
done
