#!/usr/bin/env bash
# usage: launcher.sh CHECKER SUBJECT ODD_DRIVER KEEPER LAYER WAY_FROM_BINDIR_TO_LAYER SANITIZER
# shellcheck source-path=SCRIPTDIR
# shellcheck disable=SC2016 # The shells under test expand these.
. "$(dirname "$0")/common.sh"
odd_driver=$3
export KEEPER_LIBRARY=$4
libraries=("$5" "${5%layer.so}preload.so")
way_to_layer=$6
sanitizer=$7

buffer_leak='leak: 1 memory object, 4096 bytes'

# prints TEXT ARGUMENT...
prints() {
    run_checker "${@:2}" && grep -qF -- "$1" "$output"
}

passes_input() {
    prints 'some input' cat <<<'some input'
}

passes_signals() {
    run_checker sh -c 'trap "exit 5" TERM; kill -TERM $PPID; for i in 1 2 3 4 5 6 7 8 9; do sleep 0.2; done'
    [ "$status" = 5 ]
}

leaves_no_files() {
    mkdir "$scratch/tmp" && TMPDIR=$scratch/tmp run_checker "$subject" program_leak broken && rmdir "$scratch/tmp"
}

keeps_layers() {
    OPENCL_LAYERS=$odd_driver prints 'odd driver attached' "$subject" program_leak broken &&
        reports_only 'leak: 1 program'
}

keeps_status() {
    run_checker sh -c '"$0" nothing; exit 7' "$subject" && [ "$status" = 7 ] && ! says gpuscope-check
}

survives_crash() {
    ends_with 23 'double release' "$subject" crash broken && ! says 'leak:' &&
        ends_with 137 'not counted as leaked' "$subject" crash
} 2>/dev/null

# Where the signal lands is luck, so it comes several times.
survives_exit_from_handler() {
    for _ in {1..12}; do
        ends_with 23 'leak: 1 context' "$subject" signal_among_calls || return
    done
    for _ in {1..30}; do
        ends_with 23 'memory object' "$subject" signal_among_retains || return
    done
    accepts signal_under_the_lock &&
        ends_with 0 'signal handler that had interrupted the checker' "$subject" signal_under_the_lock broken
}

separates_forks() {
    accepts forks && run_checker "$subject" forks broken && reports_only 'leak: 1 event' && says 'of 2 processes'
}

joins_processes() {
    run_checker sh -c 'cd /; for i in 1 2; do "$0" program_leak broken; done' "$(realpath "$subject")" &&
        reports_only 'leak: 2 programs' && says 'of 2 processes'
}

spares_running_process() {
    local hold
    mkfifo "$scratch/input" "$scratch/ready"
    exec {hold}<>"$scratch/input"
    run_checker sh -c '"$0" lingers <"$1/input" >"$1/ready" & read -r line <"$1/ready"' "$subject" "$scratch" {hold}>&-
    exec {hold}>&-
    [ "$status" = 0 ] && says 'is still running'
}

nests() {
    run_checker "$checker" "$subject" program_leak broken && reports_only 'leak: 1 program'
}

# The offset must lead back to the line, through the copy that has its debug information.
gives_offsets() {
    local offset
    strip -o "$scratch/bare" "$subject" && run_checker "$scratch/bare" program_leak broken || return
    offset=$(sed -n 's/.*\/bare+\(0x[0-9a-f]*\).*/\1/p' "$report" | head -n 1)
    addr2line -e "$subject" "$offset" | sed 's/\( (.*\)\?$/ in /' >"$report"
    names_line new_program
}

escapes_names() {
    local odd=$scratch/$'a\e[2J"%s\nb'
    strip -o "$odd" "$subject" && run_checker "$odd" program_leak broken && says 'a\x1b[2J"%s\x0ab+0x'
}

moves() {
    local home="$scratch/moved here/deep/below/the/root/bin"
    mkdir -p "$home/$way_to_layer" && cp "$checker" "$home" && ln -s "$home/gpuscope-check" "$scratch/link" || return
    checker=$scratch/link ends_with 125 'cannot find the layer' true && cp "${libraries[@]}" "$home/$way_to_layer" &&
        checker=$scratch/link finds program_leak 'leak: 1 program'
}

refuses_colon() {
    mkdir "$scratch/a:b" && cp "$checker" "${libraries[@]}" "$scratch/a:b" &&
        checker=$scratch/a:b/gpuscope-check ends_with 125 'a colon' true
}

rejects_quarantines() {
    local size
    for size in -1 '' 1x 1234567890; do
        ends_with 125 'whole number' --quarantine="$size" true || return
    done
}

fails_on_full_output() {
    output=/dev/full run_checker --version
    [ "$status" = 125 ]
}

with_tmpdir() {
    TMPDIR=$1 "${@:2}"
}

excuses_killed_child() {
    ends_with 0 'was killed, or left by _exit or exec' sh -c '"$0" crash; true' "$subject"
}

# 2 MiB is less than the smallest allocation in each round of ten calls.
stays_flat() {
    local before after
    [ "$sanitizer" = none ] || skip_reason='sanitizers hold on to freed memory'
    [ -z "$skip_reason" ] && accepts million_calls || return
    sed 's/^/# /' "$output"
    { read -r before _ && read -r after _; } <"$output"
    [ $((after - before)) -lt 2048 ]
}

promise help_is_shown prints 'Usage: gpuscope-check' --help
promise missing_program_is_a_usage_error ends_with 125 'no program to run'
promise version_is_shown prints 'gpuscope-check ' --version
promise output_that_cannot_be_written_is_a_failure fails_on_full_output
promise bad_quarantine_is_a_usage_error rejects_quarantines
promise unknown_option_is_a_usage_error ends_with 125 "Try 'gpuscope-check --help'" --bogus true
promise empty_text_cannot_be_ignored ends_with 125 'needs some text' --ignore= true
promise colon_in_the_layers_path_is_refused refuses_colon
promise missing_tmpdir_is_said with_tmpdir "$scratch/absent" ends_with 125 'cannot create' true
promise empty_tmpdir_means_the_default with_tmpdir '' prints /tmp/gpuscope-check. printenv GPUSCOPE_CHECK_LEDGERS
promise program_that_cannot_run_gives_126 ends_with 126 'cannot run' "$scratch"
promise unknown_program_gives_127 ends_with 127 'cannot run' "$scratch/absent"
promise options_after_the_program_are_its_own prints '[--help][a b]' printf '[%s]' --help 'a b'
promise standard_input_is_passed_on passes_input
promise signals_are_passed_on passes_signals
promise pooling_is_turned_off prints 'no pool: 1' sh -c 'echo "no pool: $GPUSCOPE_NO_POOL"'
promise failure_to_attach_is_said ends_with 3 'did not attach' sh -c 'exit 3'
promise calls_can_be_required ends_with 125 'nothing was checked' --require-calls true

need_layers "$odd_driver"
promise clean_program_keeps_its_status keeps_status
promise findings_can_be_ignored ends_with 0 '(1 ignored)' --ignore=new_program "$subject" program_leak broken
promise no_file_is_left_behind leaves_no_files
promise users_layers_are_kept keeps_layers
promise library_destructor_may_release finds library_destructor "$buffer_leak"
promise leaks_survive_a_sudden_exit finds sudden_exit "$buffer_leak"
promise signal_handler_may_exit survives_exit_from_handler
promise signal_handler_may_free accepts signal_among_frees
promise exit_inside_a_call_hides_no_leak ends_with 23 'leak: 1 event' "$subject" signal_in_a_wait
promise faults_survive_a_crash_that_excuses_leaks survives_crash
promise forked_child_answers_only_for_its_own separates_forks
promise fork_handler_may_call_the_runtime finds call_in_a_fork_handler "$buffer_leak"
promise killed_child_has_not_leaked excuses_killed_child
promise child_processes_share_one_report joins_processes
promise running_process_has_not_leaked_yet spares_running_process
promise checker_can_run_under_itself nests
promise threads_cause_no_finding accepts threads
promise stripped_program_gets_module_and_offset gives_offsets
promise odd_file_names_stay_text escapes_names
promise installation_can_be_moved moves
promise memory_is_flat_over_a_million_calls stays_flat
end_checks
