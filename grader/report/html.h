// Self-contained pages, made from result JSON alone. The caller frees them.
#pragma once

#include "base/base.h"

// One student's results, an array with one for each assignment, already without hidden details.
char *html_student_report(const char *title, const json_t *results);
