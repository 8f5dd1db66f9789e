#!/usr/bin/env bash
# usage: scripted_hip.sh CHECKER SCRIPTED_SUBJECT SHIM [CODE_OBJECT]
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"
shim=$3
export CODE_OBJECT=${4-}

early='free without a wait: device block'
stale='use after release: device block'

# Each of the two shims must get the call, and then the checker.
sees_past_shims() {
    cp "$shim" "$scratch/first.so" && cp "$shim" "$scratch/second.so" || return
    # shellcheck disable=SC2016 # LD_PRELOAD is set inside the checked command
    run_checker sh -c 'LD_PRELOAD=$1/first.so:$1/second.so:$LD_PRELOAD exec "$0" leaked_block' "$subject" "$scratch" &&
        reports_only 'leak: 1 device block, 1 byte' && [ "$(grep -c forwarded "$output")" = 2 ]
}

# Where the signal lands is luck, so it comes many times.
exits_beside_a_stopped_call() {
    for _ in {1..20}; do
        ends_with 23 'leak: 1 device block' "$subject" exit_beside_a_stopped_call || return
    done
}

promise every_call_reaches_the_runtime_unchanged completes every_call_well_formed
promise every_call_leaves_nulls_to_the_runtime completes every_call_with_nulls
promise every_dead_handle_is_refused completes every_call_with_dead_handles
promise every_call_is_repeated_once_the_quarantine_is_empty completes every_call_short_of_memory

promise calls_are_seen_behind_other_preloaded_libraries sees_past_shims

promise exit_inside_a_call_excuses_what_exit_handlers_may_free \
    ends_with 0 'its HIP objects (1) are not counted' "$subject" exit_inside_a_call
promise exit_does_not_wait_for_another_thread exits_beside_a_stopped_call

promise free_of_ordered_memory_is_no_wait_from_rocm_7 finds plain_free_of_ordered_memory "$early"
promise early_ordered_free_is_put_off finds early_ordered_free_is_put_off "$early"
promise failed_free_keeps_the_block finds failed_free 'leak: 1 device block, 68157440 bytes'
promise failed_capture_is_over finds failed_capture 'leak: 1 device block, 4096 bytes'
promise host_function_is_a_wait finds host_function "$early"
promise graph_may_call_back_again_whatever_stream_captured_it accepts capture_on_an_unseen_stream
promise order_that_no_call_shows_is_not_blamed accepts order_that_no_call_shows

promise freed_address_may_go_to_unseen_memory finds address_goes_to_unseen_memory "$stale"
promise freed_address_may_go_to_the_host accepts address_goes_to_the_host
promise freed_address_may_go_to_a_graph accepts address_goes_to_a_graph
promise graph_may_free_what_it_uses accepts graph_frees_what_it_uses
promise last_2048_frees_are_remembered finds thousands_of_frees "$stale"

promise unreadable_kernel_is_said notes_unfollowed unreadable_kernel hipModuleLaunchKernel
promise texture_uses_its_memory finds texture_as_an_argument "$stale, 2 times"
promise destroyed_surface_is_found finds destroyed_surface_as_an_argument 'use after release: surface, 2 times'
promise damaged_code_objects_do_no_harm accepts damaged_code_objects
end_checks
