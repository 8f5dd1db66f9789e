#!/usr/bin/env bash
# usage: waits.sh CHECKER SUBJECT ODD_DRIVER
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"
need_layers "$3"

early='free without a wait: SVM block'

promise svm_freed_after_only_a_flush_is_found finds flush_only "$early" new_svm launch free_svm
promise lucky_timing_is_no_wait finds lucky_timing "$early" fill
promise interior_pointer_uses_its_block finds interior_pointer "$early"
promise exec_info_uses_its_blocks finds indirect_svm "$early"
promise cloned_kernel_keeps_its_arguments finds cloned_kernel "$early"
promise buffer_uses_the_svm_under_it finds buffer_over_svm "$early"
promise svm_must_outlive_the_buffer_over_it finds svm_before_its_buffer 'free under a live buffer: SVM block'
promise wait_covers_no_later_command finds wait_for_event "$early"
promise blocking_call_is_a_wait finds blocking_read "$early"
promise poll_is_a_wait_once_it_sees_completion finds poll_status "$early"
promise wait_reaches_across_queues_through_events finds other_queue "$early"
promise each_using_queue_needs_a_wait finds two_queues "$early"
promise out_of_order_marker_covers_only_its_list finds out_of_order_marker "$early"
promise only_a_barrier_orders_later_commands finds out_of_order_barrier "$early"
promise many_unordered_commands_may_be_awaited_singly accepts many_unordered_commands
promise enqueued_free_must_follow_the_use finds enqueued_free "$early"
promise free_callback_must_follow_the_use finds enqueued_free_callback "$early"
promise user_event_may_hold_a_free_back accepts gated_free
promise completion_callback_is_a_wait finds free_in_event_callback "$early"
promise destructor_callback_may_free_svm accepts free_in_destructor_callback
promise svm_must_outlive_a_replay finds svm_freed_under_a_replay "$early" replay
promise argument_must_outlive_a_replay finds buffer_released_under_a_replay 'free without a wait: memory object' replay
end_checks
