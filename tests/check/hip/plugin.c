/* It is linked with HIP, though the program that opens it is not. */
#include <hip/hip_runtime_api.h>
#include <stdbool.h>

__attribute__((visibility("default"))) void run_plugin(bool leaks)
{
    hipEvent_t event = NULL;
    if (hipEventCreate(&event) == hipSuccess && !leaks)
        (void)hipEventDestroy(event);
}
