#!/usr/bin/env bash
# usage: memory.sh CHECKER SUBJECT ODD_DRIVER
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"
need_layers "$3"

early='free without a wait: host memory'
uncovered='scratch on a queue that its arena does not cover: memory object'
late='scratch used after its scope: memory object'

# follows TEXT NEXT: a line of the report has TEXT, and the one after it has NEXT.
follows() {
    grep -A1 -F -- "$1" "$report" | grep -qF -- "$2"
}

folds_gpuscopes_frames() {
    ldd "$subject" | grep -q libgpuscope-core || skip 'gpuscope is linked statically' || return
    run_checker "$subject" faults_inside_an_end && says ': 2 findings in' && names_line faulty_end &&
        follows 'released again by' libgpuscope-core && follows 'in leak_a_buffer' libgpuscope-core &&
        [ "$(grep -A1 '^ *libgpuscope-' "$report" | grep -c 'in faults_inside_an_end$')" = 3 ] &&
        run_checker --ignore=libgpuscope "$subject" faults_inside_an_end && says '(2 ignored)'
}

promise host_memory_freed_under_a_write_is_found_and_kept finds freed_under_a_write "$early" free_host
promise transfer_uses_the_block_around_its_address finds freed_under_a_read_of_its_middle "$early"
promise realloc_is_a_free finds reallocated_under_a_write "$early" write_from
promise munmap_is_a_free finds unmapped_under_a_write "$early"
promise neighbouring_blocks_may_be_freed accepts neighbour_of_a_transfer
promise busy_address_is_not_pruned finds many_addresses "$early"
promise host_memory_must_outlive_its_buffer finds freed_under_its_buffer 'free under a live buffer: host memory' over_host
promise host_memory_must_outlive_its_buffers_commands finds freed_under_a_released_buffer "$early" launch
promise callbacks_may_free_host_memory accepts freed_in_callbacks
promise commands_may_free_what_they_follow notes_unfollowed freed_behind_its_transfer clEnqueueNativeKernel

promise fresh_scratch_is_nan accepts scratch_is_nan
promise scratch_needs_a_covered_queue finds scratch_on_an_unknown_queue "$uncovered" fill_buffer scratch
promise confined_scratch_has_no_queue_around finds scratch_on_a_queue_around "$uncovered"
promise moved_scratch_is_its_new_arenas finds moved_scratch "$uncovered"
promise raw_view_does_not_keep_scratch finds raw_view "$late" end_of_scope
promise raw_reference_does_not_keep_scratch finds raw_reference "$late"
promise copy_of_wrapped_scratch_may_outlive_it accepts scratch_left_to_a_copy
promise scratch_that_lives_on_is_not_blamed accepts scratch_that_lives_on
promise async_end_gives_scratch_back finds scratch_after_an_async_end 'scratch used after its scope: SVM block'
promise scratch_stays_until_its_clean_up accepts scratch_until_its_clean_up
promise each_call_of_gpuscope_is_one_frame folds_gpuscopes_frames
end_checks
