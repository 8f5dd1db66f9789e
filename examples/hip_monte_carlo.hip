/* Estimates pi in C++: rocRAND throws darts at a square, a kernel marks those in the circle, and rocPRIM adds
 * the marks up. The arena owns rocRAND's generator, and all device memory is scratch. */
#include "example.h"

#include <gpuscope.hpp>

#include <chrono> // rocPRIM 6.4 uses it, and does not include it

#include <hip/hip_runtime.h>
#include <rocprim/rocprim.hpp>
#include <rocrand/rocrand.h>

#include <vector>

constexpr unsigned dart_count = 4096, round_count = 3, block = 256;

/* Each half of a dart has one coordinate, of 15 bits. */
__host__ __device__ static unsigned is_hit(unsigned dart)
{
    const unsigned x = dart & 0x7fff, y = dart >> 17;
    return x * x + y * y < 1U << 30 ? 1 : 0;
}

__global__ static void mark_hits(const unsigned *darts, unsigned *marks, unsigned count)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        marks[i] = is_hit(darts[i]);
}

struct dartboard {
    gpuscope::arena arena;
    hipStream_t stream = arena_hip_stream(arena, hipStreamNonBlocking);
    rocrand_generator generator;

    explicit dartboard(gpuscope_arena *parent) : arena(parent)
    {
        arena_hip_create(arena, generator,
                         rocrand_create_generator(&generator, ROCRAND_RNG_PSEUDO_PHILOX4_32_10),
                         rocrand_destroy_generator);
        arena_try(arena, rocrand_set_stream(generator, stream));
    }

    /* Gives the darts too, so that the host can check the count. */
    gpuscope_status play(std::vector<unsigned> &thrown, unsigned &hits) const
    {
        gpuscope::arena round = arena.child();
        const auto count = static_cast<unsigned>(thrown.size());
        auto *darts = gpuscope::hip_scratch<unsigned>(round, stream, count);
        auto *marks = gpuscope::hip_scratch<unsigned>(round, stream, count);
        auto *sum = gpuscope::hip_scratch<unsigned>(round, stream, 1);

        /* After a failure all of these are skipped, so no kernel runs on NULL. */
        arena_try(round, rocrand_generate(generator, darts, count));
        arena_hip_launch(round,
                         mark_hits<<<(count + block - 1) / block, block, 0, stream>>>(darts, marks, count));
        gpuscope::hip_with_scratch(round, stream, [&](void *scratch, size_t &size) {
            return rocprim::reduce(scratch, size, marks, sum, count, rocprim::plus<unsigned>(), stream);
        });
        arena_hip_try(round, hipMemcpyAsync(thrown.data(), darts, count * sizeof *darts,
                                            hipMemcpyDeviceToHost, stream));
        arena_hip_try(round, hipMemcpyAsync(&hits, sum, sizeof hits, hipMemcpyDeviceToHost, stream));
        arena_hip_try(round, hipStreamSynchronize(stream));
        return arena_end(round);
    }
};

int main()
{
    gpuscope::arena app;
    arena_hip_device(app, 0);
    dartboard board(app);

    std::vector<unsigned> darts(dart_count);
    float on_device = 0, on_host = 0;
    for (unsigned round = 0; round < round_count; round++) {
        unsigned hits = 0;
        const gpuscope_status status = board.play(darts, hits);
        if (status != GPUSCOPE_OK)
            return exit_status(status);
        on_device += static_cast<float>(hits);
        for (const unsigned dart : darts)
            on_host += static_cast<float>(is_hit(dart));
    }

    const float pi = 4 * on_device / (round_count * dart_count);
    printf("pi is about %.2f\n", pi);
    if (pi < 3 || pi > 3.3F)
        arena_fail(app, "wrong result: the darts are not random");
    check_result(app, &on_device, &on_host, 1);
    return exit_status(arena_end(app));
}
