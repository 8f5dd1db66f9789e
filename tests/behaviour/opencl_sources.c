/* Source files and their headers. */
#include "opencl_device.h"

#include <sys/stat.h>
#include <unistd.h>

static char folder[512], usual_folder[4096];

static const char *in_folder(const char *name)
{
    static char path[1024];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static const char *save(const char *name, const char *text)
{
    FILE *file = fopen(in_folder(name), "wb");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
    return in_folder(name);
}

/* Its path stays relative, so that the name is the first thing that a compiler reads. */
static void make_folder(const char *name)
{
    CHECK(getcwd(usual_folder, sizeof usual_folder) && chdir(temporary_folder()) == 0);
    snprintf(folder, sizeof folder, "%s-%ld", name, (long)getpid());
    CHECK(mkdir(folder, 0700) == 0 && mkdir(in_folder("sub dir"), 0700) == 0);
}

static void remove_folder(void)
{
    const char *names[] = {"main.cl",         "my types.h",      "two.h",
                           "sub dir/outer.h", "sub dir/inner.h", "sub dir/two.h",
                           "sub dir/main.cl", "sub dir",         ""};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        remove(in_folder(names[i]));
    CHECK_EQUAL(chdir(usual_folder), 0);
}

TEST(an_include_is_found_beside_the_file_whatever_the_folders_name)
{
    const char *const names[] = {"plain", "my kernels (v2)", "-D it's \"quoted\" \\n \xc3\xa9"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        make_folder(names[i]);
        save("my types.h", "\xef\xbb\xbftypedef int number;\r\n");
        save("sub dir/outer.h", "#include \"inner.h\"");
        save("sub dir/inner.h", "#define ONE 1\n");
        save("two.h", "#define TWO 2\n");
        const char *path =
            save("main.cl", "\xef\xbb\xbf#include \"my types.h\" // first\r\n"
                            "kernel void k(global number *to) {\r\n"
                            " \t#  include\"sub dir/outer.h\"\r\n"
                            "#if 0\r\n#include \"absent.h\"\r\n#include \"sub dir\"\r\n#endif\r\n"
                            "#if !__has_include(\"my types.h\")\r\nunseen\r\n#endif\r\n"
                            "#define HEADER <two.h>\r\n#include HEADER\r\n"
                            "*to = ONE + TWO; }");
        cl_program program = arena_cl_program_from_file(app, context, path, NULL);
        CHECK(arena_cl_kernel(app, program, "k"));
        char source[4096] = "";
        clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source - 1, source, NULL);
        CHECK_EQUAL(occurrences(source, names[i]), 2);
        remove_folder();
    }
}

TEST(a_folders_name_is_never_read_as_code)
{
    const char *const names[] = {"what?\?", "star*", "two\nlines", "\"both>"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        make_folder("odd");
        char odd[1024], text[1024];
        snprintf(odd, sizeof odd, "%s", in_folder(names[i]));
        CHECK_EQUAL(rename(in_folder("sub dir"), odd), 0);
        snprintf(text, sizeof text, "%s/two.h", names[i]);
        save(text, "#define NAME k\n");
        snprintf(text, sizeof text, "%s/main.cl", names[i]);
        const char *path =
            save(text, "/*\n#include \"two.h\"\n*/\n#include \"two.h\"\nkernel void NAME() {}");
        char source[1024] = "";
        cl_program program = arena_cl_program_from_file(app, context, path, NULL);
        clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source - 1, source, NULL);
        CHECK_EQUAL(occurrences(source, "#include \"two.h\""), 2);
        CHECK_EQUAL(rename(odd, in_folder("sub dir")), 0);
        remove_folder();
    }
}

TEST(an_edited_header_is_not_hidden_by_a_drivers_cache)
{
#ifdef SIMULATED
    SKIP_UNLESS(false, "the double compiles nothing");
#endif
    make_folder("edited headers");
    const char *const names[] = {"first", "second"};
    for (size_t i = 0; i < 2; i++) {
        char header[64];
        snprintf(header, sizeof header, "#define NAME %s\n", names[i]);
        save("two.h", header);
        const char *path = save("main.cl", "#include \"two.h\"\nkernel void NAME() {}");
        CHECK(arena_cl_kernel(app, arena_cl_program_from_file(app, context, path, NULL), names[i]));
    }
    remove_folder();
}

TEST(an_empty_source_file_fails_where_it_is_read)
{
    make_folder("empty");
    const char *const texts[] = {"", "\xef\xbb\xbf", " \r\n\t\n"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        CHECK_REFUSED(arena_cl_program_from_file(app, context, save("main.cl", texts[i]), NULL),
                      GPUSCOPE_BUILD_FAILED, "main.cl is empty");
    remove_folder();
}
