#!/usr/bin/env bash
# Runs one example as it was built.
#
# Usage: example.sh opencl|hip PASSES PROGRAM CHECKER SPIED_PROGRAM SOURCE...
# CHECKER and SPIED_PROGRAM may be "none".
# shellcheck source=tests/examples/common.sh
. "$(dirname "$0")/common.sh"
runtime=$1
passes=$2
program=$(realpath "$3")
checker=$4
spied=$5
sources=("${@:6}")

has_no_release_call_or_goto() {
    local releases='clRelease\w+|clSVMFree|clEnqueue(SVMFree|\w*Unmap\w*)|free|arena_\w*(release|unmap)\w*'
    releases+='|hip\w*(Free|Destroy|Unload|Unregister|Release|Reset)\w*'
    run grep -nE "\<goto\>|\<($releases) *\(" "${sources[@]}"
    [ "$status" = 1 ]
}

passes_from_any_directory() {
    run env -C "$scratch" "$program"
    if [ "$status" = 1 ] && [ -n "${MISSING_COMPILER-}" ]; then
        skip_reason="no code object, since $MISSING_COMPILER is missing"
    fi
    passed
}

says_what_to_install_without_a_device() {
    mkdir -p "$scratch/no-vendors"
    run env -u OCL_ICD_FILENAMES OCL_ICD_VENDORS="$scratch/no-vendors" HIP_VISIBLE_DEVICES=-1 \
        CUDA_VISIBLE_DEVICES=-1 "$program"
    [[ ${LD_PRELOAD-} == *oclgrind* ]] && skip_reason='Oclgrind cannot be hidden'
    count_lines '^gpuscope: .*Install'
    [ "$status" = 77 ] && [ "$count" = 1 ]
}

leaves_nothing_live() {
    run env SPY_SUMMARY="$scratch/summary" "$spied"
    passed && read_summary "$scratch/summary" && ((calls > 0 && live == 0))
}

is_clean_under_the_checker() {
    if [ "$checker" = none ]; then
        skip_reason='gpuscope-check was not built'
        return 1
    fi
    run "$checker" "$program"
    passed || return
    count_lines '^gpuscope-check: nothing was checked: the layer did not attach'
    if ((count > 0)); then
        skip_reason='the ICD loader has no layers'
        return 1
    fi
    count_lines '^gpuscope-check'
    ((count == 0))
}

falls_back_on_a_device_with_one_compute_unit() {
    run env POCL_MAX_PTHREAD_COUNT=1 POCL_CPU_MAX_CU_COUNT=1 "$program"
    passed || return
    count_lines 'on the whole device'
    ((count == 1)) || skip_reason='the device is not PoCL, and can be partitioned'
    ((count == 1))
}

promise has_no_release_call_or_goto
promise passes_from_any_directory
promise says_what_to_install_without_a_device
if [ "$runtime" = opencl ]; then
    promise leaves_nothing_live
    promise is_clean_under_the_checker
fi
if [[ $program == *opencl_convolution ]]; then
    promise falls_back_on_a_device_with_one_compute_unit
fi
end_checks
