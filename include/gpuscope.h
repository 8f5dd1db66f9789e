/* gpuscope: arenas that own OpenCL and HIP resources.
 *
 * This header brings in the core, and each back end that the program asked for. The pkg-config files and
 * the CMake package define GPUSCOPE_OPENCL and GPUSCOPE_HIP. With neither defined, a back end comes in if its
 * vendor's header was included first. */
#ifndef GPUSCOPE_H
#define GPUSCOPE_H

#include <gpuscope/core.h>

#if defined(GPUSCOPE_OPENCL) || (defined(CL_VERSION_1_2) && !defined(GPUSCOPE_HIP))
#include <gpuscope/opencl.h>
#endif

#if defined(GPUSCOPE_HIP) || (defined(HIP_VERSION_MAJOR) && !defined(GPUSCOPE_OPENCL))
#include <gpuscope/hip.h>
#endif

#endif
