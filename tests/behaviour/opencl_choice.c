/* Choosing a device, in a call and in the environment. */
#include "opencl_device.h"

#include <ctype.h>

TEST(a_device_is_found_by_its_name_and_a_miss_lists_it)
{
    char name[256] = "", shouted[256] = "";
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    for (size_t i = 0; name[i]; i++)
        shouted[i] = (char)toupper((unsigned char)name[i]);
    CHECK(arena_cl_choose_device(app, shouted) == device);
    CHECK(arena_cl_choose_device(app, "0"));
    CHECK(!arena_cl_choose_device(app, "99"));
    CHECK_CONTAINS(arena_message(app), "matches \"99\". The devices are:\n  0: ");
    CHECK_FAILURE(app, GPUSCOPE_NO_DEVICE, name);
}

#ifdef SIMULATED
static bool is_gpu(cl_device_id chosen)
{
    return CHECK(chosen) && chosen == device;
}

static bool is_cpu(cl_device_id chosen)
{
    return CHECK(chosen) && chosen != device;
}

TEST(a_device_is_chosen_by_index_type_or_part_of_a_name)
{
    sim_set_gpu_name("Radiant RX 4090 accelerator");
    const char *for_gpu[] = {NULL, "", "0", "00", "gpu", " GPU\r\n", "rx 40", "4090", "platform", "gpuscope"};
    for (size_t i = 0; i < sizeof for_gpu / sizeof *for_gpu; i++)
        CHECK(is_gpu(arena_cl_choose_device(app, for_gpu[i])));
    CHECK(is_cpu(arena_cl_choose_device(app, "1")) && is_cpu(arena_cl_choose_device(app, "Cpu")));
    const char *for_none[] = {"2", "4", "40", "-1", "accelerator", "RX 4090 accelerators", "%s%n"};
    for (size_t i = 0; i < sizeof for_none / sizeof *for_none; i++) {
        CHECK(!arena_cl_choose_device(app, for_none[i]));
        CHECK_CONTAINS(arena_message(app), "  0: Radiant RX 4090 accelerator (gpu, ");
        CHECK_FAILURE(app, GPUSCOPE_NO_DEVICE, for_none[i]);
    }
}

TEST(the_environment_chooses_unless_the_call_does)
{
    set_variable("GPUSCOPE_DEVICE", "cpu");
    cl_device_id in_context = NULL;
    clGetContextInfo(arena_cl_context(app, NULL), CL_CONTEXT_DEVICES, sizeof(cl_device_id), &in_context,
                     NULL);
    CHECK(is_cpu(in_context) && is_cpu(arena_cl_device(app)) && is_cpu(arena_cl_choose_device(app, "")));
    CHECK(is_gpu(arena_cl_choose_device(app, "gpu")));
    set_variable("GPUSCOPE_DEVICE", "abacus");
    CHECK_REFUSED(arena_cl_context(app, NULL), GPUSCOPE_NO_DEVICE, "GPUSCOPE_DEVICE=\"abacus\"");
    set_variable("GPUSCOPE_DEVICE", NULL);
}

TEST(a_software_renderer_comes_after_a_cpu_and_is_no_gpu)
{
    sim_set_gpu_name("llvmpipe (LLVM 15.0.6, 256 bits)");
    CHECK(is_cpu(arena_cl_device(app)) && is_gpu(arena_cl_choose_device(app, "llvmpipe")));
    CHECK_REFUSED(arena_cl_choose_device(app, "gpu"), GPUSCOPE_NO_DEVICE, "bits) (cpu, ");
}
#endif
