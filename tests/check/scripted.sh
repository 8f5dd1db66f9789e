#!/usr/bin/env bash
# usage: scripted.sh CHECKER SCRIPTED_SUBJECT
# shellcheck source-path=SCRIPTDIR
# shellcheck disable=SC2016 # The shells under test expand these.
. "$(dirname "$0")/common.sh"
sources=$(dirname "$0")/scripted

early='free without a wait: SVM block'

reports_each_refusal() {
    completes every_call_with_dead_handles &&
        diff <(sed -n 's/^refused //p' "$output" | sort -u) \
            <(sed -nE 's/^    (used|released again) by //p' "$report" | sort -u) >&2
}

# reports SCENARIO HEADLINE
reports() {
    run_checker "$subject" "$1" && reports_only "$2"
}

notes_second_platform() {
    run_checker "$subject" second_platforms_extension broken && reports_only 'use after release: memory object' &&
        says 'fetched clImportMemoryARM'
}

survives_unloading() {
    run_checker "$subject" loader_unloads_the_layer broken && says 'had its ICD loader shut down' &&
        finds loader_unloads_the_layer 'leak: 1 program'
}

outlasts_its_ledger() {
    run_checker "$subject" too_many_sites broken && reports_only 'leak: 1 program' && says 'too many call sites'
}

# lists HEADLINES OPTION...
lists() {
    run_checker "${@:2}" "$subject" several_findings &&
        [ "$(sed -n 's/^gpuscope-check: //p' "$report" | sed 's/ in [0-9]* calls//' | paste -sd '|')" = "$1" ]
}

demangles() {
    strip --strip-debug -o "$scratch/bare" "$subject" && run_checker "$scratch/bare" inlined_leak broken || return
    [[ $(/sbin/ldconfig -p) == *libstdc++.so.6* ]] || skip_reason='no C++ runtime'
    says ' in blur::prepare()'
}

survives_removed_program() {
    cp "$subject" "$scratch/gone" && run_checker sh -c '"$0" inlined_leak broken; rm "$0"' "$scratch/gone" &&
        reports_only 'leak: 1 event' && says '/gone+0x'
}

# Without symbols there is no main to end a stack at.
keeps_frames_in_any_directory() {
    mkdir "$scratch/ld-tests" && strip -o "$scratch/ld-tests/bare" "$subject" &&
        run_checker "$scratch/ld-tests/bare" inlined_leak broken && says '/bare+0x' && ! says __libc_start
}

# goes_unreported ENV_ARGUMENT...
goes_unreported() {
    ends_with 0 'cannot reach the launcher' env "$@" "$subject" inlined_leak broken
}

notices_no_calls() {
    ends_with 1 'the layer attached, but saw no call' "$subject"
}

# after_tampering STATUS COMMAND: the command runs among the ledgers, after a clean program.
after_tampering() {
    run_checker sh -c '"$0" unseen_event && cd "$GPUSCOPE_CHECK_LEDGERS" && '"$2" "$subject" && [ "$status" = "$1" ] &&
        { is_silent || says 'were removed, or come from another version'; }
}

promise every_call_reaches_the_driver_and_what_it_makes_is_followed completes every_call_well_formed
promise every_call_leaves_nulls_to_the_driver completes every_call_with_nulls
promise every_dead_handle_is_refused_and_reported reports_each_refusal
promise every_call_is_repeated_once_the_quarantine_is_empty completes every_call_short_of_memory
promise loader_gets_answers_and_cannot_stack_the_layer_twice accepts loader_interface
promise loader_may_unload_the_layer_and_load_it_again survives_unloading
promise loader_shutdown_waits_for_no_thread ends_with 23 'leak: 1 context' \
    "$subject" loader_shuts_down_beside_a_stopped_call

promise failed_release_keeps_the_object finds failed_release 'leak: 1 memory object, 4096 bytes'
promise failed_enqueued_free_keeps_the_block_and_its_uses finds failed_enqueued_free "$early"
promise failed_argument_is_not_remembered accepts failed_argument
promise wait_for_a_failed_command_is_a_wait finds wait_for_failed_command "$early"
promise blocking_behind_a_failed_command_is_a_wait finds copy_behind_failed_command "$early"
promise failed_callback_keeps_nothing_alive finds failed_callback 'use after release: event'
promise lasting_lack_of_memory_reaches_the_program accepts memory_stays_short
promise quarantine_yields_to_a_map_without_an_error_code accepts map_without_error_code
promise program_of_a_failed_link_is_the_drivers accepts failed_link

promise build_callbacks_may_come_late finds late_callbacks 'leak: 1 program'
promise callback_before_completion_is_no_wait finds callback_before_completion "$early"
promise contexts_destructor_callback_is_a_wait finds context_destructor 'free without a wait: host memory'
promise unseen_objects_pass_unchecked accepts unseen_objects
promise unseen_event_may_follow_anything finds unseen_event "$early"
promise queue_may_change_its_order finds changed_order "$early"
promise drivers_own_event_is_no_leak accepts drivers_own_event
promise object_made_twice_needs_two_releases finds same_object_again 'leak: 1 queue'
promise new_block_replaces_one_at_its_address finds addresses_taken_back "$early"
promise only_an_answer_revives_a_handle finds answers_are_alive 'use after release: program'
promise stale_sampler_is_refused_as_an_argument finds stale_sampler_argument 'use after release: sampler'
promise clone_keeps_all_indirect_blocks finds clone_with_several_blocks "$early"
promise block_listed_twice_is_a_double_release finds block_listed_twice 'double release: SVM block'
promise unmaps_may_come_in_any_order finds unmaps_in_any_order 'leak: 1 mapping'
promise mapped_memory_is_the_drivers finds transfer_from_a_mapping 'free without a wait: host memory'
promise mapped_memory_stays_the_drivers_when_a_part_is_mapped_again accepts mapping_inside_a_mapping
promise second_platform_keeps_its_own_extension notes_second_platform

promise leaked_usm_is_found finds usm_leak 'leak: 1 USM block, 4096 bytes'
promise only_the_blocking_free_of_usm_waits finds usm_freed_under_a_launch 'free without a wait: USM block'
promise usm_leaves_the_quarantine_by_its_own_call accepts usm_goes_back_by_its_own_call
promise leaked_command_buffer_is_found finds command_buffer_leak 'leak: 1 command buffer'
promise early_command_buffers_have_other_parameters finds early_command_buffers 'use after release: memory object'
promise updated_command_buffer_is_said notes_unfollowed updated_command_buffer clUpdateMutableCommandsKHR
promise unreadable_command_buffer_is_said notes_unfollowed command_buffer_of_no_version clCommandNDRangeKernelKHR
promise kernel_that_may_use_any_pointer_is_said notes_unfollowed kernel_that_may_use_any_pointer clSetKernelExecInfo
promise svm_that_a_kernel_may_reach_unseen_is_not_held accepts frees_that_could_hide_a_crash

promise quarantine_keeps_to_its_size accepts quarantine_bounds
promise early_free_waits_for_the_command reports early_free_is_put_off "$early"
promise early_free_waits_for_the_buffer reports free_under_buffer_is_put_off 'free under a live buffer: SVM block'
promise last_2048_releases_are_remembered finds thousands_of_events 'use after release: event'
promise full_ledger_loses_no_finding outlasts_its_ledger

faults='double release: memory object|use after release: memory object'
promise faults_come_before_leaks lists "$faults|leak: 1 program|leak: 1 SVM block, 1 byte|4 findings"
promise ignoring_spares_other_findings lists "$faults|2 findings (2 ignored)" --ignore=new_program --ignore=clSVMAlloc
promise wording_of_a_report_is_no_part_of_a_stack lists "$faults|leak: 1 program|leak: 1 SVM block, 1 byte|4 findings" \
    --ignore=released --ignore=made
promise inlined_calls_get_their_own_lines finds inlined_leak 'leak: 1 event' inlined_maker inlining_caller
promise cpp_names_are_demangled demangles
promise directory_does_not_make_a_c_library keeps_frames_in_any_directory
promise removed_program_gets_offsets survives_removed_program

promise process_without_the_variables_runs_on goes_unreported -u GPUSCOPE_CHECK_LEDGERS -u GPUSCOPE_CHECK_QUARANTINE
promise process_that_outlives_the_directory_runs_on goes_unreported GPUSCOPE_CHECK_LEDGERS="$scratch/absent"
promise layer_without_calls_is_said notices_no_calls
promise removed_ledgers_fail_the_check after_tampering 125 'rm ./* && rmdir "$GPUSCOPE_CHECK_LEDGERS"'
promise ledger_of_another_size_fails_the_check after_tampering 125 'echo text >short'
promise ledger_of_another_version_fails_the_check after_tampering 125 'printf 9999 1<>"$(ls)"'
promise ledger_that_cannot_be_opened_fails_the_check after_tampering 125 'ln -s absent link'
promise ledgers_just_begun_are_passed_over after_tampering 0 'truncate -r ./* blank && : >empty'
end_checks
