# shellcheck shell=bash
# What the checker's tests share. They take the launcher and the subject program as their first arguments.
# shellcheck source-path=SCRIPTDIR
set -u
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/tap.sh"
checker=$1
subject=$2
sources=$(dirname "${BASH_SOURCE[0]}")/subject
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
report=$scratch/report
output=$scratch/output
status=0
unavailable=

# The subjects leak on purpose.
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0

# run_checker ARGUMENT...: runs the checker. Sets $status, and fills $report and $output.
run_checker() {
    timeout --foreground 60 "$checker" "$@" >"$output" 2>"$report"
    status=$?
    skip_reason=$(sed -n 's/^skip: //p' "$report")
    # A refusal by the checker must not pass for a feature that the driver lacks.
    if says 'gpuscope-check: use after release'; then skip_reason=; fi
    [ -z "$skip_reason" ]
}

says() {
    grep -qF -- "$1" "$report"
}

# ends_with STATUS TEXT ARGUMENT...
ends_with() {
    run_checker "${@:3}" && [ "$status" = "$1" ] && says "$2"
}

# A driver may talk too.
is_silent() {
    [ "$status" = 0 ] && ! says gpuscope-check
}

names_line() {
    local place
    place=$(cd "$sources" && grep -nF "/* line: $1 */" ./* | cut -d: -f1,2)
    [ -n "$place" ] && says "${place#.} in "
}

# reports_only HEADLINE [TAG]...: that is the one finding, and it names the tagged lines.
reports_only() {
    local tag
    [ "$status" = 23 ] && grep -qxF "gpuscope-check: $1" "$report" && says ': 1 finding in' || return
    ! says 'killed by signal' || return
    for tag in "${@:2}"; do
        names_line "$tag" || return
    done
}

# accepts SCENARIO
accepts() {
    run_checker "$subject" "$1" && is_silent
}

# finds SCENARIO HEADLINE [TAG]...: in the broken scenario, and nothing in the repaired one.
finds() {
    run_checker "$subject" "$1" broken && reports_only "${@:2}" && accepts "$1"
}

# completes SCENARIO: for those that assert for themselves, and keep every object that they make.
completes() {
    run_checker "$subject" "$1"
    tail -n 1 "$output" >>"$report"
    [ "$(tail -n 1 "$output")" = 'done' ]
}

# notes_unfollowed SCENARIO CALL: it is no finding, but no silence either, unless nothing is held back.
notes_unfollowed() {
    ends_with 0 "had frees held back, and not all the memory that $2 uses" "$subject" "$1" &&
        run_checker --quarantine=0 "$subject" "$1" && [ "$status" = 0 ] && ! says 'held back'
}

show_report() {
    echo "status $status"
    cat "$report"
}

# promise NAME COMMAND...
promise() {
    : >"$report"
    if [ -n "$unavailable" ]; then
        check "$1" skip "$unavailable"
    else
        check "$1" by_status show_report "${@:2}"
    fi
}

# Skips the promises that follow if there is no device, or if the loader ignores the layer at this path. That is
# asked without the checker, so that a checker that cannot attach fails.
need_layers() {
    OPENCL_LAYERS=$1 "$subject" nothing >"$output" 2>"$report"
    unavailable=$(sed -n 's/^skip: //p' "$report")
    if [ -z "$unavailable" ] && ! grep -q attached "$output"; then
        unavailable='the ICD loader has no layers'
    fi
}
