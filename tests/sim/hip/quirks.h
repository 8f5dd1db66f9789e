/* Where HIP runtimes differ in what the library relies on. The double acts by this table, and
 * behaviour/hip_contract.c holds it and the real runtimes to it. */
#ifndef SIM_HIP_QUIRKS_H
#define SIM_HIP_QUIRKS_H

#include <stdbool.h>

/* A release of ROCm is 100 * major + minor. NVIDIA's runtime goes by this number. */
enum {
    CUDA = 9999
};

typedef struct {
    int release;
    bool success_erases_error; /* and hipErrorNotReady counts as an error */

    bool invalidates_captures;     /* a forbidden call does, instead of only failing */
    bool refuses_wait_in_capture;  /* on the capturing stream */
    bool refuses_relaxed_waits;    /* on other streams and on events, beside a global capture */
    bool refuses_managed_memory;   /* beside any capture, in relaxed mode too */
    bool failed_end_keeps_capture; /* and a second end of a relaxed one crashes */
    bool end_keeps_forks;
    bool end_writes_to_events; /* those that the origin recorded, even if they are destroyed */
    bool null_stream_shows_active, null_stream_shows_invalidated; /* captures of blocking streams */
    bool captures_block_null_stream; /* those of blocking streams forbid any use of it */
    bool captures_earlier_events;    /* they cannot be used while the stream that recorded them captures */

    bool has_async_memory;
    bool refuses_async_beside_capture; /* of a blocking stream */
    bool async_free_hangs_destroy;
    bool full_device_corrupts_pool;

    bool mishandles_module_launches; /* they are not captured, and crash on the per-thread stream */
    bool rushes_roots;               /* a launch holds only one behind the stream's earlier work */
    bool rushes_child_roots;         /* the same in a child graph */
    bool texture_frees_image;        /* of an array that has never had a view */
} hip_quirks;

static inline hip_quirks quirks_of(int release)
{
    const bool is_amd = release != CUDA;
    return (hip_quirks){
        .release = release,
        .success_erases_error = release < 700,
        .invalidates_captures = release >= 602,
        .refuses_wait_in_capture = release >= 505,
        .refuses_relaxed_waits = release >= 505 && release < 601,
        .refuses_managed_memory = is_amd && release >= 700,
        .failed_end_keeps_capture = is_amd,
        .end_keeps_forks = release < 505,
        .end_writes_to_events = release < 507,
        .null_stream_shows_active = release >= 505,
        .null_stream_shows_invalidated = !is_amd,
        .captures_block_null_stream = !is_amd,
        .captures_earlier_events = release >= 602 && release < 700,
        .has_async_memory = release >= 602,
        .refuses_async_beside_capture = is_amd && release >= 604,
        .async_free_hangs_destroy = release < 503,
        .full_device_corrupts_pool = is_amd && release >= 700,
        .mishandles_module_launches = release < 503,
        .rushes_roots = (release >= 503 && release < 600) || (is_amd && release >= 702),
        .rushes_child_roots = release >= 503 && release < 600,
        .texture_frees_image = release < 504,
    };
}

#endif
