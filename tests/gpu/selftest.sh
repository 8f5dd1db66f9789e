#!/usr/bin/env bash
# Tests the simulated GPU itself, and prints TAP.
# usage: selftest.sh SIMULATE SELFTEST BUILD_DIRECTORY
# shellcheck source-path=SCRIPTDIR
set -u
source "$(dirname "$0")/../scripts/tap.sh"
simulate=$1 selftest=$2 build=$3

# Some scenarios abort on purpose, and some leave memory behind.
ulimit -c 0
export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0

play() {
    timeout --kill-after=5 120 "$simulate" "$selftest" "$1"
}

# stops_with SCENARIO PATTERN
stops_with() {
    local output status=0
    output=$(play "$1" 2>&1) || status=$?
    has "$output" "^simulated GPU: $2"
    has "status $status" '^status 134$'
}

it_has_two_devices() {
    local names
    names=$(play devices)
    has "${names//$'\n'/ }" '^gfx906 gfx906$'
}

kernels_compute_what_the_host_does_on_both_devices() {
    play compute
}

# The runtime takes a little for itself. The three amounts are of one device, the other, and the first once more.
each_device_gives_its_limit_and_again_after_a_free() {
    local limit amounts amount
    for limit in 128 256; do
        amounts=$(SIMULATED_GPU_MIB=$limit play exhaust)
        echo "of $limit MiB: ${amounts//$'\n'/ }"
        has "${amounts//$'\n'/ }" '^[0-9]+ [0-9]+ [0-9]+$'
        for amount in $amounts; do
            ((amount <= limit && amount >= limit - 32))
        done
    done
}

a_kernel_that_touches_freed_memory_is_stopped_and_named() {
    stops_with freed 'the kernel evaluate touched freed memory'
}

an_instruction_that_it_lacks_is_stopped_and_named() {
    stops_with atomic 'the kernel add_atomically needs an instruction that is not simulated: .*_atomic_add'
}

nothing_of_it_is_installed() {
    needs meson
    local installed
    installed=$(meson introspect --installed --indent "$build")
    has "$installed" libgpuscope-hip
    lacks "$installed" 'tests/gpu|libhsa'
}

check_each it_has_two_devices kernels_compute_what_the_host_does_on_both_devices \
    each_device_gives_its_limit_and_again_after_a_free a_kernel_that_touches_freed_memory_is_stopped_and_named \
    an_instruction_that_it_lacks_is_stopped_and_named nothing_of_it_is_installed
end_checks
