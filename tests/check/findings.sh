#!/usr/bin/env bash
# usage: findings.sh CHECKER SUBJECT ODD_DRIVER
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"
odd_driver=$3
need_layers "$odd_driver"

buffer_leak='leak: 1 memory object, 4096 bytes'
stale_mem='use after release: memory object'

on_odd_driver() {
    OPENCL_LAYERS=$odd_driver "$@"
}

accepts_without_quarantine() {
    run_checker --quarantine=0 "$subject" "$1" && is_silent
}

notes_unknown_extension() {
    ends_with 0 'fetched clCreateFromNowhere' --quarantine=0 "$subject" unknown_extension
}

# A thread's stack has no main to end at, and a stripped program's has none by that name.
drops_start_up_frames() {
    strip -o "$scratch/bare" "$subject" && run_checker "$scratch/bare" kernel_of_two_threads broken &&
        says '/bare+0x' && ! grep '^      ' "$report" | grep -qv '/bare+0x' || return
    # shellcheck disable=SC2046 # one argument for each offset
    ! addr2line -f -e "$subject" $(sed -n 's/.*\/bare+//p' "$report") | grep -qx _start
}

# A callback's stack has a frame of the checker's, which the report leaves out.
ignores_only_shown_frames() {
    run_checker --ignore=libgpuscope "$subject" event_in_its_callback broken && reports_only "$buffer_leak"
}

promise program_never_released_is_found finds program_leak 'leak: 1 program' new_program program_leak
promise events_leaked_in_a_loop_are_one_finding finds events_in_a_loop 'leak: 100 events' events_in_a_loop
promise leak_on_an_error_path_is_found finds error_path "$buffer_leak" new_buffer error_path
promise callers_of_one_helper_are_told_apart finds two_callers 'leak: 10 memory objects, 40960 bytes' second_caller
promise leak_names_the_last_retain finds extra_retain 'leak: 1 memory object, 2 references, 4096 bytes' \
    new_buffer extra_retain
promise leaked_context_is_found finds context_leak 'leak: 1 context'
promise leaked_queue_is_found finds queue_leak 'leak: 1 queue'
promise leaked_sampler_is_found finds sampler_leak 'leak: 1 sampler'
promise kernels_made_together_are_followed finds kernels_leak 'leak: 2 kernels'
promise leaked_sub_device_is_found finds sub_device_leak 'leak: 1 sub-device'
promise leaked_svm_is_found finds svm_leak 'leak: 1 SVM block, 4096 bytes' new_svm
promise each_map_needs_an_unmap finds mapping_leak 'leak: 1 mapping'
promise leaked_svm_mapping_is_found finds svm_mapping_leak 'leak: 1 mapping'
promise second_unmap_is_refused finds double_unmap 'unmap without a mapping: memory object'

promise double_release_is_refused_and_grouped finds double_release 'double release: memory object, 3 times' \
    new_buffer first_release second_release
promise double_svm_free_is_refused finds double_svm_free 'double release: SVM block'
promise stale_buffer_is_told_from_its_successor finds stale_buffer "$stale_mem, 32 times" \
    new_buffer stale_release query_size
promise stale_pointer_into_svm_is_refused finds stale_svm 'use after release: SVM block'
promise stale_event_in_a_wait_list_is_refused finds stale_event 'use after release: event'
promise argument_released_before_the_launch_is_refused finds stale_argument "$stale_mem" launch
promise wild_argument_size_is_left_to_the_driver accepts argument_of_a_wild_size
promise stale_argument_is_told_from_a_number finds stale_handle_as_argument "$stale_mem"

promise argument_from_another_thread_is_found finds kernel_of_two_threads 'argument changed by another thread: kernel' \
    launch other_thread
promise replay_needs_its_svm finds svm_freed_before_a_replay 'use after release: SVM block' replay
promise replay_needs_its_buffers finds buffer_released_before_a_replay "$stale_mem" replay
promise stacks_end_before_the_c_library drops_start_up_frames

promise queried_handle_may_be_used_and_retained finds queried_context 'double release: context'
promise queue_queried_from_an_event_may_be_retained accepts queue_of_an_event
promise parent_lives_as_long_as_its_sub_buffer finds parent_buffer "$stale_mem"
promise root_devices_are_not_counted accepts root_device
promise reused_addresses_are_new_objects accepts_without_quarantine reused_addresses
promise event_lives_through_its_callback finds event_in_its_callback "$buffer_leak"
promise checkers_own_frames_match_no_ignore ignores_only_shown_frames
promise link_callback_may_retain_its_program finds link_callback 'leak: 1 program'
promise known_extension_is_followed on_odd_driver finds known_extension "$buffer_leak" extension
promise unknown_extension_may_reuse_an_address on_odd_driver notes_unknown_extension

promise quarantine_delays_no_destructor_callback accepts destructor_callback
promise quarantine_does_not_show_in_reference_counts accepts context_count
promise quarantine_yields_when_memory_runs_out on_odd_driver accepts one_buffer_at_a_time
end_checks
