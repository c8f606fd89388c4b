// The parts of a student's report. Each appends to `page`, and appends nothing where the result
// has nothing for it. A result may be old or damaged, so no part trusts a field's type or size.
#pragma once

#include "report/html_page.h"

// html_score.c: the verdict and points, how to raise them, and the table of targets.
void html_points(GString *page, const json_t *score, double most);
void html_score(GString *page, const json_t *result);
void html_targets(GString *page, const json_t *result);

// html_source.c: the source, with traffic and findings beside its lines.
void html_source(GString *page, const json_t *result);
// "line 14" as a link, for anything with a `file` and a `line`. False if it names no place.
bool html_place(GString *page, const json_t *result, const json_t *place);

// html_access.c: the banks or the sectors that a finding's `access` touches.
void html_access(GString *page, const json_t *access);

// html_cases.c: each case's outcome, the wrong cells, and the pictures.
void html_cases(GString *page, const json_t *result);
void html_pictures(GString *page, const json_t *result);

// html_speed.c: the times beside the reference's.
void html_speed(GString *page, const json_t *result);
