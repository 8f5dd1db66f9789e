#!/usr/bin/env bash
# Tests the runners: none may report success for tests that did not run.
# usage: runners.sh TWO_TESTS
# shellcheck source-path=SCRIPTDIR
set -u
source "$(dirname "$0")/../scripts/suites.sh"
two_tests=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# refuses PATTERN COMMAND...
refuses() {
    local output
    if output=$("${@:2}" 2>&1); then
        echo "it succeeded: $output"
        return 1
    fi
    has "$output" "$1"
}

a_filter_chooses_tests() {
    local output
    output=$("$two_tests" second)
    [[ $output == $'ok 1 - second_test\n1..1' ]]
}

each_filter_must_match_a_test() {
    refuses '"third"' "$two_tests" third
    refuses '"third"' "$two_tests" first third second
}

each_filter_must_match_a_mutant() {
    needs python3
    refuses '"no such name"' timeout 20 "$root/tests/mutate" flush 'no such name'
}

each_package_group_must_exist() {
    refuses "no group 'absent'" timeout 20 "$root/tests/package/run" headers absent
}

each_suite_must_exist() {
    needs meson python3
    echo "project('p')"$'\n'"test('t', find_program('true'), suite: 'present')" >"$scratch/meson.build"
    meson setup "$scratch/build" "$scratch"
    run_suites "$scratch/build" --suite=present | tally
    refuses 'no suite absent' run_suites "$scratch/build" --suite=present --suite=absent
    refuses 'no suite absent' run_suites "$scratch/build" --suite absent --suite present
}

# tap_of SCRIPT: what it prints in a shell of its own, and then its status.
tap_of() {
    bash -c 'source "$0"; eval "$1"; end_checks; echo "status $?"' "$root/tests/scripts/tap.sh" "$1" | paste -sd '|'
}

a_check_stops_at_its_first_failure() {
    has "$(tap_of 'f() { false; true; }; check a f')" '^not ok 1 - a\|.*status 1$'
}

by_status_tells_a_skip_from_a_failure() {
    has "$(tap_of 'f() { false; true; }; check a by_status : f')" '^ok 1 - a\|1..1\|status 0$'
    has "$(tap_of 'f() { skip_reason=why; false; }; check a by_status : f')" '^ok 1 - a # SKIP why\|'
    has "$(tap_of 'f() { return 77; }; check a by_status : f')" '^not ok 1 - a\|.*status 1$'
}

a_check_sees_the_scripts_variables() {
    has "$(tap_of 'output=1 status=2; check a eval "((output + status == 3))"')" 'status 0$'
}

a_script_without_checks_fails() {
    has "$(tap_of :)" 'status 1$'
}

check_each a_check_stops_at_its_first_failure a_check_sees_the_scripts_variables \
    by_status_tells_a_skip_from_a_failure a_script_without_checks_fails
check_each a_filter_chooses_tests each_filter_must_match_a_test each_filter_must_match_a_mutant \
    each_package_group_must_exist each_suite_must_exist
end_checks
