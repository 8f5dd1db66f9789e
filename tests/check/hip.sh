#!/usr/bin/env bash
# Runs under `simulate`, or on an AMD GPU.
# usage: hip.sh CHECKER SUBJECT LOADER PLUGIN WRANGLER CODE_OBJECT
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"
sources=$(dirname "$0")/hip
loader=$3
export HIP_PLUGIN=$4 HIP_WRANGLER=$5 CODE_OBJECT=$6
HIP_LIBRARY=$(ldd "$subject" | awk '/libamdhip64/ { print $3 }')
export HIP_LIBRARY

block_leak='leak: 1 device block, 4096 bytes'
stale_block='use after release: device block'
early_unload='free without a wait: module'
early_free='free without a wait: device block'
uncovered='scratch on a queue that its arena does not cover: device block'

# finds_beside_streams SCENARIO HEADLINE [TAG]...: for those that cannot destroy their streams.
finds_beside_streams() {
    run_checker --ignore=lasting_stream "$subject" "$1" broken && reports_only "${@:2}" &&
        ends_with 0 'no findings' --ignore=lasting_stream "$subject" "$1"
}

with_loader() {
    subject=$loader "$@"
}

ignores_plugin() {
    ends_with 0 '(1 ignored)' --ignore="${HIP_PLUGIN##*/}" "$loader" opened_plugin broken
}

# The stacks in the two copies read the same.
ignores_one_copy() {
    cp "$HIP_PLUGIN" "$scratch/other.so" || return
    # shellcheck disable=SC2016 # for the inner shell
    run_checker --ignore=other.so sh -c '"$@" && HIP_PLUGIN=$0 "$@"' "$scratch/other.so" "$loader" opened_plugin broken &&
        reports_only 'leak: 1 event' && says '(1 ignored)'
}

hides_stand_ins() {
    ends_with 0 'nothing was checked' "$loader" no_runtime
}

with_shared_queues() {
    GPU_MAX_HW_QUEUES=4 "$@"
}

on_a_small_device() {
    SIMULATED_GPU_MIB=256 "$@"
}

promise module_api_global_without_its_unload_names_the_load finds module_api_global 'leak: 1 module' new_module
promise leaked_memory_is_found finds block_leak "$block_leak"
promise leaked_managed_memory_is_found finds managed_leak "$block_leak"
promise leaked_rows_are_counted finds pitched_leak 'leak: 1 device block, 8192 bytes'
promise leaked_pinned_memory_is_found finds pinned_leak 'leak: 1 pinned block, 4096 bytes'
promise leaked_registration_is_found finds registration_leak 'leak: 1 registration, 4096 bytes'
promise leaked_stream_is_found finds stream_leak 'leak: 1 stream'
promise leaked_event_is_found finds event_leak 'leak: 1 event'
promise leaked_graph_is_found finds graph_leak 'leak: 1 graph'
promise leaked_executable_graph_is_found finds exec_leak 'leak: 1 executable graph'
promise leaked_array_is_found finds array_leak 'leak: 1 array'
promise leaked_texture_is_found finds texture_leak 'leak: 1 texture'
promise reset_frees_only_its_own_device finds reset_frees_all "$block_leak"
promise failed_calls_make_nothing accepts failed_calls_make_nothing

promise double_free_is_told_from_the_successors finds double_free 'double release: device block' \
    new_block free_block second_free
promise double_destroy_is_refused finds double_destroy 'double release: event'
promise destroyed_stream_is_refused finds stale_stream 'use after release: stream'
promise copy_from_freed_memory_is_refused finds copy_after_free "$stale_block"
promise block_past_the_quarantine_is_remembered finds large_block_after_free "$stale_block" fill
promise freed_argument_is_found finds argument_after_free "$stale_block" launch free_block
promise freed_argument_in_a_packed_buffer_is_found finds packed_argument_after_free "$stale_block"
promise freed_argument_of_a_compiled_kernel_is_found finds compiled_argument_after_free "$stale_block" chevrons
promise kernel_of_an_unloaded_module_is_refused finds launch_after_unload 'use after release: module'
promise global_of_an_unloaded_module_is_refused finds global_after_unload 'use after release: module'
promise registered_memory_must_not_be_freed finds freed_while_registered 'free while registered: host memory' \
    register free_host
promise pageable_memory_may_be_freed_after_its_copy accepts pageable_copy_needs_no_wait
promise free_waits_for_no_other_device finds free_under_another_device "$early_free"
promise host_free_waits_for_no_other_device finds host_free_under_another_device 'free without a wait: pinned block' fill

promise free_that_is_held_back_still_waits accepts held_free_still_waits
promise quarantine_yields_and_does_not_show on_a_small_device accepts quarantine_takes_no_room
promise block_whose_address_went_to_the_device_is_not_held accepts block_in_a_table_is_really_freed
promise query_does_not_see_the_quarantine accepts query_after_free
promise free_beside_a_capture_is_not_held accepts free_beside_a_capture
promise freed_pointer_in_a_struct_is_said notes_unfollowed freed_pointer_in_a_struct hipLaunchKernel

promise unload_needs_a_wait_for_the_launchs_stream finds stream_wait "$early_unload" launch unload new_module
promise query_is_a_wait finds stream_query "$early_unload"
promise wait_for_a_device_covers_no_other finds device_wait "$early_unload"
promise event_stands_for_its_latest_record finds event_wait "$early_unload"
promise wait_reaches_across_streams finds wait_across_streams "$early_unload"
promise null_stream_follows_only_blocking_streams finds null_stream_copy "$early_unload"
promise fill_of_unseen_memory_is_no_wait finds fill_of_an_alias "$early_unload"
promise free_is_a_wait finds free_waits "$early_unload"
promise callback_is_a_wait finds callback "$early_unload"
promise each_thread_has_its_own_stream finds per_thread_stream "$early_unload"
promise use_must_follow_an_ordered_allocation finds_beside_streams ordered_use \
    'use that is not ordered behind the allocation: device block' fill new_ordered_block
promise ordered_free_must_follow_each_use finds_beside_streams ordered_free "$early_free" fill free_in_order
promise ordered_free_must_follow_the_allocation finds_beside_streams ordered_free_elsewhere "$early_free"
promise ordered_memory_is_gone_with_its_free finds_beside_streams ordered_use_after_free "$stale_block"

promise graph_needs_what_its_forks_captured finds captured_memory "$stale_block" launch_graph early_free
promise clone_needs_what_its_original_does finds memory_of_a_clone "$stale_block"
promise graph_needs_its_host_memory finds host_memory_before_a_launch 'use after release: host memory'
promise host_memory_must_outlive_a_launch finds host_memory_under_a_launch 'free without a wait: host memory'
promise graphs_host_memory_may_be_registered_anew accepts registered_anew
promise update_replaces_what_a_graph_needs finds updated_exec "$stale_block"
promise changed_node_is_said_and_not_blamed notes_unfollowed changed_node hipGraphMemsetNodeSetParams

promise opened_runtime_is_checked with_loader finds opened_runtime "$block_leak" opened_malloc
promise plugins_runtime_is_checked with_loader finds opened_plugin 'leak: 1 event'
promise library_can_be_ignored_though_it_has_debug_information ignores_plugin
promise ignoring_a_library_spares_its_twin ignores_one_copy
promise loader_may_have_variables_of_hips_names with_loader finds loader_with_variables 'leak: 1 device block, 1 byte'
promise later_calls_need_no_lock_of_the_linker with_loader accepts worker_of_a_plugin
promise wrapper_in_the_program_is_checked finds next_function "$block_leak"
promise dlsym_answers_as_it_would_alone hides_stand_ins

promise fresh_scratch_is_nan accepts scratch_is_nan
promise fill_is_done_before_a_capture_goes_on accepts scratch_in_a_capture
promise fill_waits_for_no_stream_of_the_program with_shared_queues accepts scratch_beside_held_streams
promise scratch_needs_a_covered_stream finds scratch_on_an_unknown_stream "$uncovered" fill scratch
promise null_stream_is_ordered_with_a_blocking_one finds scratch_on_the_null_stream "$uncovered"
promise tied_scratch_may_be_launched_anywhere finds scratch_in_a_tied_graph "$stale_block"
end_checks
