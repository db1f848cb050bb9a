/* The inside of a GstCvclContext. */
#pragma once

#include "cl/compilers.h"
#include "gstcvclcontext.h"

struct _GstCvclContext {
  GstObject parent;

  CvclDevice device;
  cl_context handle;
  cl_command_queue service_queue; /* for blocking maps and reads, from any thread */

  GMutex programs_lock;
  GCond program_built;
  GQueue programs; /* of CvclBuild, the most recently used first */
  CvclCompilers compilers;

  /* Under the object lock. */
  guint64 memory, peak_memory, allocations, uploads, builds;
  GArray *profile; /* of CvclProfileEntry; NULL unless profiling */
};

/* Adds one to a counter of the context. */
#define cvcl_context_count(context, counter) \
  G_STMT_START \
  { \
    GST_OBJECT_LOCK (context); \
    (context)->counter++; \
    GST_OBJECT_UNLOCK (context); \
  } \
  G_STMT_END
