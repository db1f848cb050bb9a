#include "cl/program.h"

/* Bounds the cache when settings keep changing. Programs in use outlive their entries. */
#define MAX_CACHED 64

typedef struct {
  gchar *key;
  cl_program handle; /* NULL while a thread compiles it */
} CvclBuild;

struct CvclProgram {
  cl_program handle;
  GHashTable *kernels;
};

static void
build_free (gpointer data)
{
  CvclBuild *build = data;

  g_clear_pointer (&build->handle, clReleaseProgram);
  g_free (build->key);
  g_free (build);
}

static gint
build_compare (gconstpointer build, gconstpointer key)
{
  return g_strcmp0 (((const CvclBuild *) build)->key, key);
}

static void
append_build_log (cl_program program, cl_device_id device, GError *error)
{
  size_t size = 0;

  clGetProgramBuildInfo (program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
  g_autofree gchar *log = g_malloc0 (size + 1);
  clGetProgramBuildInfo (program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);

  g_autofree gchar *message = error->message;
  error->message = g_strconcat (message, "\n", log, NULL);
}

static cl_program
compile (GstCvclContext *context, const gchar *source, const gchar *options, GError **error)
{
  gint64 start = g_get_monotonic_time ();
  cl_int status;
  cl_program program = clCreateProgramWithSource (context->handle, 1, &source, NULL, &status);

  if (status == CL_SUCCESS)
    status = clBuildProgram (program, 1, &context->device.id, options, NULL, NULL);
  if (status != CL_SUCCESS) {
    if (cvcl_device_check_cache (&context->device, error) &&
        !cvcl_check (status, error, "build a program for %s", context->device.name) && program &&
        error)
      append_build_log (program, context->device.id, *error);
    g_clear_pointer (&program, clReleaseProgram);
    return NULL;
  }
  cvcl_context_count (context, builds);
  GST_INFO_OBJECT (context, "built a program in %" G_GINT64_FORMAT " ms with %s",
      (g_get_monotonic_time () - start) / 1000, options);
  return program;
}

/* Returns a new reference. A failed build is forgotten, so the next caller tries again. */
static cl_program
obtain (GstCvclContext *context, const gchar *source, const gchar *options, GError **error)
{
  g_autofree gchar *digest = g_compute_checksum_for_string (G_CHECKSUM_SHA256, source, -1);
  g_autofree gchar *key = g_strconcat (digest, options, NULL);
  GQueue *cache = &context->programs;
  CvclBuild *build;
  GList *link;

  g_mutex_lock (&context->programs_lock);
  while ((link = g_queue_find_custom (cache, key, build_compare)) &&
      !((CvclBuild *) link->data)->handle)
    g_cond_wait (&context->program_built, &context->programs_lock);

  if (link) {
    build = link->data;
    g_queue_unlink (cache, link);
    g_queue_push_head_link (cache, link);
  } else {
    build = g_new0 (CvclBuild, 1);
    build->key = g_steal_pointer (&key);
    g_queue_push_head (cache, build);
    g_mutex_unlock (&context->programs_lock);
    cl_program compiled = compile (context, source, options, error);
    g_mutex_lock (&context->programs_lock);
    build->handle = compiled;
    g_cond_broadcast (&context->program_built);
  }

  cl_program program = build->handle;
  if (program) {
    clRetainProgram (program);
  } else {
    g_queue_remove (cache, build);
    build_free (build);
  }
  while (cache->length > MAX_CACHED && ((CvclBuild *) g_queue_peek_tail (cache))->handle)
    build_free (g_queue_pop_tail (cache));
  g_mutex_unlock (&context->programs_lock);
  return program;
}

static void
release_kernel (gpointer kernel)
{
  clReleaseKernel (kernel);
}

CvclProgram *
cvcl_program_new (
    GstCvclContext *context, const gchar *source, const gchar *options, GError **error)
{
  /* Without -w, some drivers print a count of warnings on the application's stderr. */
  g_autofree gchar *all_options =
      g_strdup_printf ("-cl-std=CL1.2 -w -DCVCL_GPU=%d -DCVCL_PTX=%u %s",
          context->device.gpu_shapes, context->device.ptx, options ? options : "");
  cl_program handle =
      cvcl_check_process (error) ? obtain (context, source, g_strchomp (all_options), error) : NULL;

  if (!handle)
    return NULL;

  CvclProgram *self = g_new0 (CvclProgram, 1);
  self->handle = handle;
  self->kernels = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, release_kernel);
  return self;
}

void
cvcl_program_free (CvclProgram *self)
{
  if (!self)
    return;
  g_hash_table_unref (self->kernels);
  clReleaseProgram (self->handle);
  g_free (self);
}

cl_kernel
cvcl_program_get_kernel (CvclProgram *self, const gchar *name, GError **error)
{
  cl_kernel kernel = g_hash_table_lookup (self->kernels, name);
  cl_int status;

  if (kernel)
    return kernel;
  kernel = clCreateKernel (self->handle, name, &status);
  if (!cvcl_check (status, error, "create kernel %s", name))
    return NULL;
  g_hash_table_insert (self->kernels, (gpointer) name, kernel);
  return kernel;
}

void
cvcl_program_cache_clear (GstCvclContext *context)
{
  g_queue_clear_full (&context->programs, build_free);
}
