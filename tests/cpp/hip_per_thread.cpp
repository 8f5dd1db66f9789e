/* For a test in hip.cpp. */
#define HIP_API_PER_THREAD_DEFAULT_STREAM
#include <gpuscope.hpp>

char *(*per_thread_scratch)(gpuscope_arena *, hipStream_t, size_t,
                            gpuscope::site) = gpuscope::hip_scratch<char>;
