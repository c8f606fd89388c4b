// The parts of an assignment's entry, for the files of course/ alone.
#pragma once

#include "course/reader.h"

// Where an assignment's expressions stand. They are read again for each case.
typedef struct {
    Node *arguments, *tolerance, *instructions;
} Formulas;

Formulas formulas_of(Reader *reader, Node *assignment);

void read_assignment(Reader *reader, Node *node, int arch, Assignment *assignment);
int read_arch(Reader *reader, Node *mapping, int fallback);

// A name that C and CUDA accept for a function or a parameter.
const char *read_identifier(Reader *reader, Node *node);

void read_arguments(Reader *reader, Node *list, Assignment *assignment);

typedef enum { CASE_CORRECTNESS, CASE_EFFICIENCY, CASE_SPEED } CaseUse;

void read_case(Reader *reader, Node *node, const Assignment *assignment, const Formulas *formulas,
               CaseUse use, Case *result);

// The second half of read_case(), for a case whose scalars are set.
void bind_case(Reader *reader, Node *node, const Assignment *assignment, const Formulas *formulas,
               CaseUse use, Case *result);

void read_deadline(Reader *reader, Node *node, Deadline *deadline);
