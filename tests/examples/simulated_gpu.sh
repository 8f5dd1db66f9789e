#!/usr/bin/env bash
# Runs one HIP example on AMD's runtime, over the simulated GPU.
#
# Usage: simulated_gpu.sh SIMULATE CHECKER PASSES CODE_OBJECT PROGRAM [PROGRAM_WITH_LEAKSANITIZER]
# CODE_OBJECT is "none" for a program whose kernels are its own and its libraries'.
# shellcheck source=tests/examples/common.sh
. "$(dirname "$0")/common.sh"
simulate=$1
checker=$2
passes=$3
code_object=$4
program=$5
leak_checked=${6-}
suppressions=$(dirname "$0")/../../lib/suppressions/lsan.supp

# There is a device, so only the example's own word on this ROCm excuses it.
passed_or_needs_a_later_rocm() {
    passed && return
    [[ ${skip_reason-} == 'ROCm before '* ]] || skip_reason=
    return 1
}

passes_on_the_simulated_gpu() {
    run env ASAN_OPTIONS="$ASAN_OPTIONS:detect_leaks=0" "$simulate" "$program"
    passed_or_needs_a_later_rocm
}

is_clean_under_leaksanitizer() {
    [[ $leak_checked ]] || skip 'this build cannot use LeakSanitizer'
    local options="detect_leaks=1:intercept_tls_get_addr=0:fast_unwind_on_malloc=0:malloc_context_size=64"
    run env LSAN_OPTIONS="$options:suppressions='$suppressions'" "$simulate" "$leak_checked" "$code_object"
    count_lines 'LeakSanitizer has encountered a fatal error'
    ((count == 0)) || skip 'LeakSanitizer needs ptrace'
    passed_or_needs_a_later_rocm
}

is_clean_under_the_checker() {
    [ "$checker" != none ] || skip 'gpuscope-check was not built'
    run env ASAN_OPTIONS="$ASAN_OPTIONS:detect_leaks=0" "$simulate" "$checker" --require-calls "$program"
    count_lines '^simulated GPU: .* needs an instruction'
    ((count == 0)) || skip 'the simulated GPU lacks an instruction'
    passed_or_needs_a_later_rocm || return
    count_lines '^gpuscope-check'
    ((count == 0))
}

# Another release of a library may need more of the device.
runs_its_libraries_on_the_simulated_gpu() {
    passes_on_the_simulated_gpu && return
    skip_reason=$(sed -n 's/^simulated GPU: .* needs an instruction that is not simulated/it is only compiled, for lack of an instruction/p' "$scratch/output")
    return 1
}

if [ "$code_object" = none ]; then
    promise runs_its_libraries_on_the_simulated_gpu
else
    promise passes_on_the_simulated_gpu
    promise is_clean_under_leaksanitizer
fi
promise is_clean_under_the_checker
end_checks
