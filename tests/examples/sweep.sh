#!/usr/bin/env bash
# Fails each driver call of an example in turn, and then each host allocation: once, and from then on.
#
# Usage: sweep.sh PASSES PROGRAM [ARGUMENT]...
# The program has the spy and failing_malloc.c linked in. To repeat one run, set SPY_FAIL or MALLOC_FAIL as
# the report says. With PASSES 0, it runs on a double whose kernels compute nothing, so a wrong result passes.
# A sweep stops after MOST_FAULTS (3) bad runs.
# shellcheck source=tests/examples/common.sh
. "$(dirname "$0")/common.sh"
passes=$1
command=("${@:2}")
export SPY_SUMMARY=$scratch/SPY MALLOC_SUMMARY=$scratch/MALLOC

readonly failed_release='(Release|Unmap|Free|Destroy|Unload|Unregister)[A-Za-z]* failed with'
readonly left_alone='left alone'
harmless='arena_cl_sub_devices: .*cannot be partitioned'
((passes > 0)) || harmless+='|wrong result|the tree could not be searched'

# run_and_count [VARIABLE=VALUE]...: also sets $live_objects, $live_allocations and $messages.
run_and_count() {
    local line
    : >"$SPY_SUMMARY"
    : >"$MALLOC_SUMMARY"
    run env "$@" "${command[@]}"
    messages=()
    for line in "${output[@]}"; do
        [[ $line =~ ^(gpuscope:|wrong\ result) && ! $line =~ $harmless ]] && messages+=("$line")
    done
    read_summary "$SPY_SUMMARY" && live_objects=$live && read_summary "$MALLOC_SUMMARY" && live_allocations=$live
}

passes_and_leaves_nothing() {
    run_and_count
    local counted=$?
    if ((passes == 0)); then
        count_lines 'wrong result'
        ((status == 1 && count == 1)) || return
    else
        passed || return
    fi
    ((counted == 0 && live_objects == 0 && live_allocations == 0))
}

# judge SPY|MALLOC: sets $fault to what was wrong with the last run, if anything.
judge() {
    local cause='out of host memory|CL_OUT_OF_HOST_MEMORY' forced
    read_summary "$scratch/$1"
    # The HIP double's error for hipGetDeviceCount is that there is no device.
    [ "$1" = SPY ] && cause="$injected|failed with|hipErrorNoDevice"
    # If the OpenCL double's best device does not answer, its other one is chosen.
    [[ $passes = 0 && $injected = clGetDeviceInfo ]] && cause+='|has no SVM'
    # Where every wait has failed, the process exits under PoCL's compiler, whose destructors can then abort it.
    [[ $status != 134 || ${output[*]} != *'could not be waited for'*'pure virtual method called'* ]] || status=1
    count_lines "^gpuscope: .*($failed_release|$left_alone)"
    forced=$count
    count_lines "^gpuscope: .*$left_alone"

    if ((status != 0 && status != 1 && status != 77)); then
        fault='it ended abnormally'
    elif ((live_objects < 0 || live_objects > forced)); then
        fault="$live_objects objects are live, and $forced were reported"
    elif ((live_allocations < 0 || live_allocations > count)); then
        fault="$live_allocations host allocations are live, and $count were reported"
    elif ((${#messages[@]} == 0)); then
        count_lines '^PASSED!$'
        ((status == usual_status && count == passes)) || fault='it failed without a message'
        recovered=$((recovered + 1))
    elif ((status == 0)); then
        fault='it reported a failure, and succeeded'
    elif ! [[ ${messages[0]} =~ $cause ]]; then
        fault="the first message is not about $injected"
    elif ((status == 77)) && ! [[ ${messages[0]} =~ [Dd]evice ]]; then
        fault='it passed a failure off as a missing device'
    fi
}

# sweep SPY|MALLOC [+]: goes on until a run ends before it reaches the chosen call.
sweep() {
    local n fault faults=0 recovered=0 limit=60
    passes_and_leaves_nothing || skip "${skip_reason:-it does not pass even without a failure}"
    local usual_status=$status
    for ((n = 1; ; n++)); do
        fault='' injected=unknown
        # Leaks are counted exactly here, and the leak checkers cannot tell those that a failure forced.
        if run_and_count "$1_FAIL=$n${2-}" SIM_ALLOW_LEAKS=1 ASAN_OPTIONS="$ASAN_OPTIONS:detect_leaks=0"; then
            judge "$1"
            [ "$injected" = none ] && break
        else
            fault='it crashed or hung'
        fi
        if [ -n "$fault" ]; then
            echo "$1_FAIL=$n${2-} ($injected): $fault"
            show_run
            ((++faults < ${MOST_FAULTS:-3})) || break
        fi
    done
    echo "# $((n - 1)) failure points; the example recovered from $((recovered - 1))"
    : >"$scratch/output"
    ((faults == 0 && n > 1))
}

survives_each_driver_call_failing_once() { sweep SPY; }
survives_driver_calls_failing_from_each_one_on() { sweep SPY +; }
survives_each_allocation_failing_once() { sweep MALLOC; }
survives_allocations_failing_from_each_one_on() { sweep MALLOC +; }

promise passes_and_leaves_nothing
promise survives_each_driver_call_failing_once
promise survives_driver_calls_failing_from_each_one_on
promise survives_each_allocation_failing_once
promise survives_allocations_failing_from_each_one_on
end_checks
