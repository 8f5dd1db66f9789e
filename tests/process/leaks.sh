#!/usr/bin/env bash
# Puts subject.c under Valgrind and LeakSanitizer, and prints TAP.
#
#   leaks.sh SUBJECT
#
# meson.build sets these:
#   SUPPRESSIONS   the folder of the installed files
#   SANITIZER      the build's b_sanitize
#   SHARED         "true" if SUBJECT uses the shared libraries
#   LSAN_SUBJECT   SUBJECT with LeakSanitizer, or empty
#   DOUBLE         the library of the double that SUBJECT runs on, or empty
#   DISGUISE       the file name of the driver that the double stands for
#
# GPUSCOPE_TEST_SLOW=1 also compiles a kernel under Valgrind, which can take a minute.
# shellcheck source-path=SCRIPTDIR
set -u
source "$(dirname "$0")/../scripts/tap.sh"

subject=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

readonly NO_DEVICE=77

fail() {
    echo "$1"
    [[ -z ${2-} ]] || head -n 60 "$2"
    exit 1
}

# run LOG COMMAND...: runs a subject, unless that LOG is there from an earlier test.
run() {
    local log=$work/$1 result=0
    shift
    if [[ ! -e $log.status ]]; then
        "$@" >"$log.out" 2>"$log" || result=$?
        echo "$result" >"$log.status"
    fi
    result=$(<"$log.status")
    ! grep -q 'Valgrind: debuginfo reader' "$log" || skip "this Valgrind cannot read the debug information"
    ! grep -q 'LeakSanitizer has encountered a fatal error' "$log" || skip "LeakSanitizer needs ptrace"
    ((result == 0 || result == NO_DEVICE)) || fail "the subject ended with $result" "$log"
}

# under_valgrind LOG with|without STEP...
under_valgrind() {
    [[ $SANITIZER == none ]] || skip "Valgrind cannot run a sanitizer build"
    needs valgrind
    local log=$1 options=(--leak-check=full --show-leak-kinds=all --num-callers=500 --keep-debuginfo=yes)
    [[ $2 == without ]] || options+=("--suppressions=$SUPPRESSIONS/valgrind.supp")
    [[ -n $DOUBLE ]] || options+=(--undef-value-errors=no --read-inline-info=no)
    shift 2
    run "$log" valgrind "${options[@]}" --fullpath-after= "$subject" "$@"
    grep -q 'HEAP SUMMARY' "$work/$log" || fail "Valgrind did not finish" "$work/$log"
}

# under_lsan LOG with|without OPTIONS STEP...
under_lsan() {
    [[ -n $LSAN_SUBJECT ]] || skip "this build cannot use LeakSanitizer"
    local log=$1 flags=detect_leaks=1:exitcode=0:abort_on_error=0:malloc_context_size=64:$3
    [[ $2 == without ]] || flags+=":suppressions='$SUPPRESSIONS/lsan.supp'"
    shift 3
    # LLVM replaces a thread's signal stack, and AddressSanitizer then fails to unmap it when the thread ends.
    run "$log" env ASAN_OPTIONS="${ASAN_OPTIONS-}:use_sigaltstack=0" LSAN_OPTIONS="$flags" "$LSAN_SUBJECT" "$@"
    ! grep -q 'ERROR: AddressSanitizer' "$work/$log" || fail "errors:" "$work/$log"
}

# records LOG: the checker's reports, one a line, with a tab between frames.
records() {
    sed -E 's/^==[0-9]+== ?//' "$work/$1" | awk -v RS= '/ in loss record |irect leak of / { gsub(/\n/, "\t"); print }'
}

# ours LOG: the blocks that the library allocated, itself or through the C library.
ours() {
    records "$1" | awk -F '\t' '{
        for (i = 3; i < NF && $i ~ /libc\.so|\.\/(libio|string|stdlib|stdio-common|malloc|posix)\//; i++);
        if ($i ~ /libgpuscope-|lib\/(core|opencl|hip)\/[a-z_\/]+\.[ch]:/) print
    }'
}

require_none() {
    tr '\t' '\n' >"$work/found"
    [[ ! -s $work/found ]] || fail "$1" "$work/found"
}

need_device() {
    "$subject" vanish >/dev/null 2>&1 || (($? != NO_DEVICE)) || skip "there is no device"
}

nothing_of_ours_is_left() {
    [[ $SHARED == true ]] || skip "this build has no shared libraries to tell apart"
    GPUSCOPE_TRACE=$work/trace under_valgrind traced without "${steps[@]}"
    [[ -s $work/trace ]] || fail "nothing was traced"
    require_none "the library left:" < <(ours traced)
    [[ -z $DOUBLE ]] || grep -q 'ERROR SUMMARY: 0 errors' "$work/traced" || fail "errors:" "$work/traced"
}

# Shows that the test above would see a block of ours, and that no suppression hides one.
a_live_root_is_seen() {
    [[ $SHARED == true ]] || skip "this build has no shared libraries to tell apart"
    GPUSCOPE_TRACE=$work/trace under_valgrind abandoned with workload abandon vanish
    ours abandoned >"$work/found"
    grep -qv fdopen "$work/found" || fail "no block of the library's own" "$work/abandoned"
    grep -q fdopen "$work/found" || fail "no block of the trace's file" "$work/abandoned"
}

valgrind_is_quiet() {
    under_valgrind quiet with "${steps[@]}"
    require_none "not suppressed:" < <(records quiet | grep -v '^[^(]* are still reachable')
    grep -q 'ERROR SUMMARY: 0 errors' "$work/quiet" || fail "errors:" "$work/quiet"
    require_none "not suppressed:" < <(records quiet | grep ': clGetPlatformIDs ')
}

lsan_is_quiet() {
    export POCL_KERNEL_CACHE=0
    local steps=(workload kernel)
    # NVIDIA's OpenCL crashes any program that compiles a kernel under LeakSanitizer.
    [[ $subject != *opencl || ! -e /dev/nvidiactl ]] || steps=(workload)
    # Whole stacks can take a minute, so they are only fetched when there is something left to suppress.
    under_lsan fast with fast_unwind_on_malloc=1 "${steps[@]}"
    [[ -n $(records fast) ]] || return 0
    require_none "the library left:" < <(ours fast)
    ! records fast | grep -q libRusticlOpenCL || skip "rusticl hangs in any program that runs a kernel with whole stacks"
    under_lsan slow with fast_unwind_on_malloc=0 "${steps[@]}"
    require_none "not suppressed:" < <(records slow)
}

# same_leaks KIND LOG: LOG.with has as many reports of that leak as LOG.without. Fails if there are none.
same_leaks() {
    grep -qx "$1" "$work/$2.with.out" || skip "the device has no $1"
    local with without
    with=$(records "$2.with" | grep -c " leak_$1 ") || true
    without=$(records "$2.without" | grep -c " leak_$1 ") || true
    ((with >= without)) || fail "the suppressions hide $((without - with)) of $without reports"
    ((with > 0))
}

# The suppressions name real drivers, so a double has to bear such a name to put them to the test.
disguise_double() {
    mkdir -p "$work/disguise"
    cp "$DOUBLE" "$work/disguise/$DISGUISE"
    ln -sf "$DISGUISE" "$work/disguise/${DOUBLE##*/}"
    export LD_LIBRARY_PATH=$work/disguise${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    strip --strip-debug "$work/disguise/$DISGUISE"
}

valgrind_catches() {
    need_device
    [[ -z $DOUBLE ]] || disguise_double
    for mode in with without; do
        under_valgrind "valgrind.$mode" "$mode" leak vanish
    done
    same_leaks "$1" valgrind || fail "Valgrind does not report it"
    [[ -z $DOUBLE ]] || has "$(records valgrind.with)" "/$DISGUISE.* leak_$1 "
}

lsan_catches() {
    need_device
    # Stale pointers on the stacks of a driver's threads would make the result vary.
    for mode in with without; do
        under_lsan "lsan.$mode" "$mode" fast_unwind_on_malloc=0:use_stacks=0:use_registers=0 leak
    done
    same_leaks "$1" lsan || skip "LeakSanitizer does not see it on this driver, even without suppressions"
}

steps=(workload)
[[ -z $DOUBLE && -z ${GPUSCOPE_TEST_SLOW-} ]] || steps+=(kernel)

check valgrind_finds_nothing_of_ours_after_the_last_root nothing_of_ours_is_left
if [[ -n $DOUBLE ]]; then
    check valgrind_finds_a_root_that_was_not_ended a_live_root_is_seen
else
    check valgrind_suppressions_cover_what_the_driver_loses valgrind_is_quiet
    check lsan_suppressions_cover_what_the_driver_loses lsan_is_quiet
fi
for kind in buffer svm module; do
    check "valgrind_suppressions_do_not_hide_a_leaked_$kind" valgrind_catches $kind
    [[ -n $DOUBLE ]] || check "lsan_suppressions_do_not_hide_a_leaked_$kind" lsan_catches $kind
done
end_checks
