#include "table.h"
#include "backend.h"

#include <math.h>
#include <stdarg.h>

void begin_row(const char *table)
{
    printf("%s\tRuntime\t%s%s", table, backend.name, backend.is_double ? " double" : "");
}

static void print_cell(const char *column, const char *format, va_list arguments)
{
    printf("\t%s\t", column);
    vprintf(format, arguments);
}

void cell(const char *column, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_cell(column, format, arguments);
    va_end(arguments);
}

void number_cell(const char *column, double value)
{
    const int decimals = (fabs(value) < 100) + (fabs(value) < 10);
    cell(column, "%.*f", decimals, value);
}

void size_cell(const char *column, size_t bytes)
{
    if (bytes >= MIB)
        cell(column, "%zu MiB", bytes / MIB);
    else if (bytes >= KIB)
        cell(column, "%zu KiB", bytes / KIB);
    else
        cell(column, "%zu B", bytes);
}

void end_row(void)
{
    putchar('\n');
    fflush(stdout);
}

void target(const char *measure, const char *goal, verdict result, const char *format, ...)
{
    static const char *const words[] = {
        [MISSED] = "**missed**", [MET] = "met", [TOO_NOISY] = "too noisy", [NOT_JUDGED] = "not judged"};
    begin_row("targets");
    cell("Measure", "%s", measure);
    cell("Target", "%s", goal);
    va_list arguments;
    va_start(arguments, format);
    print_cell("Figure", format, arguments);
    va_end(arguments);
    cell("Result", "%s", words[result]);
    end_row();
}

void absent(const char *name, const char *why)
{
    begin_row("absent");
    cell("Absent", "%s", name);
    cell("Why", "%s", why);
    end_row();
}
