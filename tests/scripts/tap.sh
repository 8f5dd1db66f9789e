# shellcheck shell=bash
# Tests as shell commands, with results in TAP.

checks=0
failed_checks=0

# check NAME COMMAND...: the command runs in a subshell that stops at its first failure. Bash allows that only
# if `check` itself is not part of a condition. Of a command that passes, only TAP comments are shown.
check() {
    # The command sees these, so they must not hide a variable of its own.
    local check_output check_status
    check_output=$(
        set -eo pipefail
        shopt -s inherit_errexit
        "${@:2}" 2>&1
    )
    check_status=$?
    checks=$((checks + 1))
    if ((check_status == 0)); then
        echo "ok $checks - $1"
        sed -n '/^# /p' <<<"$check_output"
    elif ((check_status == 77)); then
        echo "ok $checks - $1 # SKIP ${check_output##*$'\n'}"
    else
        echo "not ok $checks - $1"
        tail -n 200 <<<"$check_output" | sed 's/^/# /'
        failed_checks=$((failed_checks + 1))
    fi
}

# by_status EXPLAIN COMMAND...: for a test that looks at statuses itself, and so must not stop at the first bad one.
# If it fails, it is skipped if it has set $skip_reason, and otherwise EXPLAIN shows what happened.
by_status() {
    local skip_reason=
    "${@:2}" && return
    [[ -z $skip_reason ]] || skip "$skip_reason"
    "$1" || true
    return 1
}

# Runs functions that are named for their promises.
check_each() {
    local promise
    for promise; do
        check "$promise" "$promise"
    done
}

end_checks() {
    echo "1..$checks"
    ((checks > 0 && failed_checks == 0))
}

skip() {
    echo "$1"
    exit 77
}

needs() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "no $program"
    done
}

# has TEXT PATTERN, and its opposite.
has() {
    grep -qE -- "$2" <<<"$1" || {
        printf '%s\n' "expected /$2/ in:" "$1"
        return 1
    }
}

lacks() {
    if grep -E -- "$2" <<<"$1"; then
        echo "did not expect /$2/"
        return 1
    fi
}

# Prints the last line of a run from the TAP on its input. Fails if a test failed, or none passed.
tally() {
    awk '/^not ok( |$)/ { failed++ }
         /^ok( |$)/ { if (toupper($0) ~ /# *SKIP/) skipped++; else passed++ }
         END { printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
               exit failed || !passed }'
}
