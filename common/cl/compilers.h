/* Compiles side by side on a driver that has one compiler for each process, as NVIDIA's does.
 *
 * Threads take that compiler in turn. A program from the driver's cache holds it for milliseconds.
 * Once it has been held for longer, those in line each have a helper process build theirs, which
 * puts it in that cache. A helper that fails costs only time. */
#pragma once

#include "cl/device.h"

typedef struct {
  guint max_helpers; /* set before the first build; with none, there is no line either */

  GMutex lock;
  GCond changed;
  GQueue line;
  gint64 held_since; /* 0 while it is free */
  guint n_helpers;
} CvclCompilers;

void cvcl_compilers_init (CvclCompilers *self);
void cvcl_compilers_clear (CvclCompilers *self);

guint cvcl_compilers_count_helpers (const CvclDevice *device);

/* Comes before a build. TRUE if the caller then holds the compiler, and must leave it. */
gboolean cvcl_compilers_enter (
    CvclCompilers *self, const CvclDevice *device, const gchar *source, const gchar *options);
void cvcl_compilers_leave (CvclCompilers *self);
