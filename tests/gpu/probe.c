/* Prints the version of the HIP runtime, and fails if that has no device. examples/run chooses by it. */
#include <hip/hip_runtime_api.h>

#include <stdio.h>

int main(void)
{
    int devices = 0, version = 0;
    if (hipGetDeviceCount(&devices) != hipSuccess || devices == 0 ||
        hipRuntimeGetVersion(&version) != hipSuccess)
        return 1;
    printf("%d.%d\n", version / 10000000, version / 100000 % 100);
    return 0;
}
