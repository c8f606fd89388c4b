// libFuzzer's entry to the course reader: any bytes give a course, or an error with a place.
#include "course/course.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Course) course = course_parse("/a.yaml", (const char *)data, size, &error);
    g_assert(course ? !error : g_regex_match_simple("^/a.yaml:\\d+:\\d+: ", error->message, 0, 0));
    for (int i = 0; course && i < course->assignment_count; i++)
        g_free(assignment_signature(&course->assignments[i]));
    return 0;
}
