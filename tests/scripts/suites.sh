# shellcheck shell=bash
# shellcheck source-path=SCRIPTDIR
# Runs Meson's tests, for tests/run and .ci/.

source "$(dirname "${BASH_SOURCE[0]}")/machine.sh"
source "$(dirname "${BASH_SOURCE[0]}")/tap.sh"

prepare_machine_for_tests() {
    prepare_machine
    install_packages python3 libjansson-dev libunwind-dev libdw-dev valgrind
}

# has_suites DIRECTORY MESON_TEST_ARGUMENT...: Meson itself passes over a suite that does not exist.
has_suites() {
    local argument previous=
    for argument in "${@:2}"; do
        [[ $previous != --suite ]] || argument=--suite=$argument
        previous=$argument
        [[ $argument != --suite=* ]] || [[ $(meson introspect --tests "$1") == *":${argument#*=}\""* ]] ||
            { echo "not ok - there is no suite ${argument#*=}" && return 1; }
    done
}

# run_suites DIRECTORY MESON_TEST_ARGUMENT...: prints TAP. Meson's own report goes to stderr.
run_suites() {
    local log=$1/meson-logs/testlog.json status=0 results=
    rm -f "$log"
    has_suites "$@" || return
    # The behaviour suites mostly sleep, until a pool shrinks or a notice is due.
    local -x MESON_TESTTHREADS=${MESON_TESTTHREADS:-$(($(nproc) + 4))}
    # A cold kernel cache on a slow machine takes longer than a warm run.
    meson test -C "$1" --print-errorlogs --timeout-multiplier 2 "${@:2}" >&2 || status=$?
    [[ ! -e $log ]] || results=$(python3 "$root/tests/scripts/results.py" "$1") || status=$?
    report_status "meson test" "$status" "$results"
}

# report_status NAME STATUS TAP: prints the TAP, with one failure more if it hides a bad status or nothing passed.
report_status() {
    printf '%s\n' "$3"
    if ! grep -q '^not ok' <<<"$3" && { (($2 != 0)) || ! tally <<<"$3" >/dev/null; }; then
        echo "not ok - $1: exit status $2, or nothing passed"
    fi
}
