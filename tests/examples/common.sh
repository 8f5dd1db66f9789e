# shellcheck shell=bash
# What the examples' tests share.
# shellcheck source-path=SCRIPTDIR
# shellcheck disable=SC2034 # by_status reads skip_reason
set -u
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/tap.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0
output=()

# gcc 12's LeakSanitizer misjudges the size of a loaded library's thread-local block at some addresses, and crashes.
export ASAN_OPTIONS=intercept_tls_get_addr=0:${ASAN_OPTIONS-}

# run COMMAND...: sets $status, and $output to its lines. One that hangs gets the status 124.
run() {
    timeout --kill-after=5 "${limit:-240}" "$@" >"$scratch/output" 2>&1
    status=$?
    mapfile -t output <"$scratch/output"
    if [[ $status = 127 && ${output[0]-} == *'libcuda.so.1: cannot open'* ]]; then
        skip_reason="it cannot start without NVIDIA's driver"
    fi
}

# count_lines PATTERN: sets $count to the number of lines of $output that match.
count_lines() {
    local line
    count=0
    for line in "${output[@]}"; do
        [[ $line =~ $1 ]] && count=$((count + 1))
    done
    return 0
}

# read_summary FILE: takes $calls, $injected and $live from it.
read_summary() {
    [ -f "$1" ] && [[ $(<"$1") =~ ^calls=([0-9]+)\ injected=([A-Za-z0-9_]+)\ live=(-?[0-9]+)$ ]] || return
    calls=${BASH_REMATCH[1]} injected=${BASH_REMATCH[2]} live=${BASH_REMATCH[3]}
}

# Whether the last run printed PASSED! $passes times and succeeded. If it lacked something, sets $skip_reason.
passed() {
    if [ "$status" = 77 ]; then
        skip_reason=$(sed -nE '/^(gpuscope: [^ ]*|unsupported:) /{s///p;q}' "$scratch/output")
    fi
    count_lines '^PASSED!$'
    [ "$status" = 0 ] && [ "$count" = "${passes:?}" ]
}

show_run() {
    echo "status $status"
    sed 's/^/  /;40q' "$scratch/output"
}

# promise FUNCTION [ARGUMENT]...: a check that is named after them.
promise() {
    : >"$scratch/output"
    check "$*" by_status show_run "$@"
}
