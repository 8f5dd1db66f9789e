// Compiled behind a kernel source file; describes the kernels that SIM_KERNELS names.
#include "table.h"

#include <array>
#include <cstring>
#include <hip/hip_runtime.h>
#include <type_traits>
#include <utility>

namespace sim_table
{

template <typename T>
static T load(const void *bytes)
{
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

template <typename Body>
static void for_each_index(dim3 &index, dim3 size, Body body)
{
    for (index.z = 0; index.z < size.z; index.z++)
        for (index.y = 0; index.y < size.y; index.y++)
            for (index.x = 0; index.x < size.x; index.x++)
                body();
}

template <typename... Parameters, size_t... Position>
static void run_threads(void (*kernel)(Parameters...), void *const *arguments,
                        std::index_sequence<Position...>)
{
    for_each_index(blockIdx, gridDim, [&] {
        for_each_index(threadIdx, blockDim, [&] { kernel(load<Parameters>(arguments[Position])...); });
    });
}

template <typename... Parameters>
static void launch(void *address, const sim_launch_shape *shape, void *const *arguments)
{
    gridDim = {shape->grid[0], shape->grid[1], shape->grid[2]};
    blockDim = {shape->block[0], shape->block[1], shape->block[2]};
    run_threads(reinterpret_cast<void (*)(Parameters...)>(address), arguments,
                std::index_sequence_for<Parameters...>());
}

template <typename... Parameters>
static sim_kernel describe(void (*kernel)(Parameters...))
{
    return {reinterpret_cast<void *>(kernel),
            launch<Parameters...>,
            sizeof...(Parameters),
            {{sizeof(Parameters), std::is_pointer<Parameters>::value}...}};
}

template <typename... Kernels>
static std::array<sim_kernel, sizeof...(Kernels) + 1> describe_all(Kernels... kernels)
{
    return {{describe(kernels)..., sim_kernel{}}};
}

} // namespace sim_table

static const auto sim_described_kernels = sim_table::describe_all(SIM_KERNELS);

extern "C" {
const sim_kernel *sim_kernel_table = sim_described_kernels.data();
}
