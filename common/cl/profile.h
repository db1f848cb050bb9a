/* Device time by kernel, for the benchmark. Thread-safe. */
#pragma once

#include "cl/context.h"

typedef struct {
  const gchar *name;
  guint count;
  guint64 nanoseconds;
} CvclProfileEntry;

/* Batches made from now on time every step. That slows them, so time whole frames without it. */
void cvcl_profile_start (GstCvclContext *context);

/* The CvclProfileEntry totals since the last call, in order of first use. */
GArray *cvcl_profile_take (GstCvclContext *context);

/* Adds a finished step under a static name. */
void cvcl_profile_add (GstCvclContext *context, const gchar *name, cl_event event);
