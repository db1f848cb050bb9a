/* Runs any step but a chain of several layers, one launch each, on any device. */
#pragma once

#include "net/graph/graph.h"

typedef struct CvclNetPlain CvclNetPlain;

/* Whether the step's kernel is shaped for the device, and is not only a fallback. */
gboolean cvcl_net_plain_is_tuned (const CvclNetStep *step);

/* The programs must deliver before a run, and outlive the result. Errors go to their batch. */
CvclNetPlain *cvcl_net_plain_new (
    CvclNetPrograms *programs, const CvclNetGraph *graph, const CvclNetStep *steps, guint n_steps);
void cvcl_net_plain_run (CvclNetPlain *self, const CvclNetMemory *memory);
void cvcl_net_plain_free (CvclNetPlain *self);
