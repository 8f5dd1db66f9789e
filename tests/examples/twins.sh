#!/usr/bin/env bash
# Compares the k-means host with its raw twin.
#
# Usage: twins.sh PROGRAM RAW_PROGRAM SPIED_RAW_PROGRAM
# shellcheck source=tests/examples/common.sh
. "$(dirname "$0")/common.sh"
program=$1
raw=$2
spied=$3
examples=$(dirname "$0")/../../examples
passes=1

both_give_the_same_result() {
    run "$program"
    passed || return
    local expected=${output[*]}
    run "$raw"
    passed && [ "${output[*]}" = "$expected" ]
}

# So it is a fair twin: one without its checks and releases would be shorter.
the_raw_one_reports_each_failure_and_leaks_nothing() {
    local n
    for ((n = 1; ; n++)); do
        run env SPY_FAIL=$n SPY_SUMMARY="$scratch/summary" ASAN_OPTIONS="$ASAN_OPTIONS:detect_leaks=0" "$spied"
        read_summary "$scratch/summary" || return
        [[ $injected = none ]] && break
        count_lines 'OpenCL error'
        ((live == 0)) && { [[ $injected = clGet*IDs ]] || ((status == 1 && count == 1)); } || return
        # What follows is later rounds, and the releases.
        [[ $injected = clEnqueueReadBuffer ]] && return
    done
    ((status == 77)) && skip_reason='there is no OpenCL device'
    return 1
}

# Prints a file's lines and characters, without comments and white space.
length_of() {
    awk '{ text = text $0 "\n" }
         END { gsub(/\/\*([^*]|\*+[^*\/])*\*+\//, "", text)
               gsub(/[ \\]/, "", text)
               for (i = split(text, line, "\n"); i > 0; i--) { lines += line[i] != ""; characters += length(line[i]) }
               print lines, characters }' "$examples/$1"
}

its_opencl_part_is_at_most_40_percent_as_long() {
    local lines characters raw_lines raw_characters
    read -r lines characters < <(length_of opencl_kmeans.c)
    read -r raw_lines raw_characters < <(length_of kmeans_raw.c)
    echo "# $lines of $raw_lines lines ($((100 * lines / raw_lines))%)," \
        "$characters of $raw_characters characters ($((100 * characters / raw_characters))%)"
    # Neither may hide a call in the part that they share.
    run grep -E '\<(cl[A-Z]|cl_|arena_|ARENA_)' "$examples"/kmeans.[ch]
    ((status == 1 && lines > 0 && 100 * lines <= 40 * raw_lines && 100 * characters <= 40 * raw_characters))
}

promise both_give_the_same_result
promise the_raw_one_reports_each_failure_and_leaks_nothing
promise its_opencl_part_is_at_most_40_percent_as_long
end_checks
