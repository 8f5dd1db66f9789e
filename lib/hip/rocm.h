/* Releases of ROCm, as numbers that can be compared. */
#ifndef GPUSCOPE_HIP_ROCM_H
#define GPUSCOPE_HIP_ROCM_H

/* As hipRuntimeGetVersion gives it, but with no patch number. So compare only with < and >=. */
#define ROCM(major, minor) ((major)*10000000 + (minor)*100000)

#endif
