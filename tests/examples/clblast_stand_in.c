/* The part of CLBlast that opencl_gemm uses, computed on the host. The failure sweep links this, since what
 * CLBlast leaves behind when one of its own calls fails is not gpuscope's to answer for. */
#define CL_TARGET_OPENCL_VERSION 300
#include <clblast_c.h>

#include <stdbool.h>

enum {
    MOST_ELEMENTS = 64 * 64
};

CLBlastStatusCode CLBlastClearCache(void)
{
    return CLBlastSuccess;
}

// NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter): the signatures are CLBlast's
CLBlastStatusCode CLBlastSGemmTempBufferSize(CLBlastLayout layout, CLBlastTranspose a_transpose,
                                             CLBlastTranspose b_transpose, size_t m, size_t n, size_t k,
                                             size_t a_offset, size_t a_ld, size_t b_offset, size_t b_ld,
                                             size_t c_offset, size_t c_ld, cl_command_queue *queue,
                                             size_t *temp_buffer_size)
{
    *temp_buffer_size = m * n * sizeof(float);
    return CLBlastSuccess;
}

static cl_int download(cl_command_queue queue, cl_mem buffer, float *host, size_t count)
{
    return clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * sizeof *host, host, 0, NULL, NULL);
}

CLBlastStatusCode CLBlastSgemmWithTempBuffer(CLBlastLayout layout, CLBlastTranspose a_transpose,
                                             CLBlastTranspose b_transpose, size_t m, size_t n, size_t k,
                                             float alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld,
                                             cl_mem b_buffer, size_t b_offset, size_t b_ld, float beta,
                                             cl_mem result, size_t c_offset, size_t c_ld,
                                             cl_command_queue *queue, cl_event *event, cl_mem workspace)
{
    static float a[MOST_ELEMENTS];
    static float b[MOST_ELEMENTS];
    static float c[MOST_ELEMENTS];
    const bool plain = layout == CLBlastLayoutRowMajor && a_transpose == CLBlastTransposeNo &&
                       b_transpose == CLBlastTransposeNo && a_offset + b_offset + c_offset == 0 && beta == 0;
    if (!plain || m * a_ld > MOST_ELEMENTS || k * b_ld > MOST_ELEMENTS || m * n > MOST_ELEMENTS || c_ld != n)
        return CLBlastNotImplemented;

    cl_int error = download(*queue, a_buffer, a, m * a_ld);
    if (!error)
        error = download(*queue, b_buffer, b, k * b_ld);
    for (size_t i = 0; i < m * n; i++) {
        c[i] = 0;
        for (size_t step = 0; step < k; step++)
            c[i] += alpha * a[i / n * a_ld + step] * b[step * b_ld + i % n];
    }
    /* Like the real one, it returns with work on the workspace still queued. */
    if (!error)
        error = clEnqueueWriteBuffer(*queue, workspace, CL_TRUE, 0, m * n * sizeof *c, c, 0, NULL, NULL);
    if (!error)
        error = clEnqueueCopyBuffer(*queue, workspace, result, 0, 0, m * n * sizeof *c, 0, NULL, event);
    return (CLBlastStatusCode)error;
}
// NOLINTEND(misc-unused-parameters,readability-non-const-parameter)
