"""Uses PyOpenCL's arrays, pool, mappings and SVM."""

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.characterize
import pyopencl.tools


def main() -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    numbers = np.arange(4096, dtype=np.float32)

    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    on_device = cl.array.to_device(queue, numbers, allocator=pool)
    for _ in range(10):
        assert np.array_equal((2 * on_device + 1).get(), 2 * numbers + 1)
    assert cl.array.max(on_device).get() == numbers.max()

    mapped, _ = cl.enqueue_map_buffer(queue, on_device.data, cl.map_flags.READ, 0, numbers.shape, numbers.dtype)
    with mapped.base:
        assert np.array_equal(mapped, numbers)

    if pyopencl.characterize.has_coarse_grain_buffer_svm(queue.device):
        in_svm = cl.array.to_device(queue, numbers, allocator=cl.tools.SVMAllocator(context, queue=queue))
        assert np.array_equal((in_svm + in_svm + 1).get(), 2 * numbers + 1)
    queue.finish()


main()
