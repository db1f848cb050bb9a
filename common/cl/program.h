/* Compiled OpenCL programs. A context compiles each text once, whoever asks and from any thread.
 * A CvclProgram adds kernel objects of its own, so it belongs to one thread at a time. */
#pragma once

#include "cl/context.h"

typedef struct CvclProgram CvclProgram;

/* `source` is an embedded cvcl_source_*, or generated text. `options` (nullable) holds -D
 * definitions; format floats with g_ascii_dtostr, or pass them as kernel arguments. */
CvclProgram *cvcl_program_new (
    GstCvclContext *context, const gchar *source, const gchar *options, GError **error);
void cvcl_program_free (CvclProgram *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclProgram, cvcl_program_free)

/* `name` must be a static string. The program keeps the kernel. */
cl_kernel cvcl_program_get_kernel (CvclProgram *self, const gchar *name, GError **error);

void cvcl_program_cache_clear (GstCvclContext *context);
