#include "cl/program.h"

#include <stdlib.h>

#include "cl/build.h"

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
  gboolean holds = cvcl_compilers_enter (&context->compilers, &context->device, source, options);
  cl_program program;
  cl_int status = cvcl_build (context->handle, context->device.id, source, options, &program);

  if (holds)
    cvcl_compilers_leave (&context->compilers);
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

static gchar *
make_key (const gchar *source, const gchar *options)
{
  g_autofree gchar *digest = g_compute_checksum_for_string (G_CHECKSUM_SHA256, source, -1);

  return g_strconcat (digest, options, NULL);
}

static gchar *
complete_options (GstCvclContext *context, const gchar *options)
{
  /* Without -w, some drivers print a count of warnings on the application's stderr. */
  return g_strchomp (g_strdup_printf ("-cl-std=CL1.2 -w -DCVCL_GPU=%d -DCVCL_PTX=%u %s",
      context->device.gpu_shapes, context->device.ptx, options ? options : ""));
}

/* Returns a new reference. A failed build is forgotten, so the next caller tries again. */
static cl_program
obtain (GstCvclContext *context, const gchar *source, const gchar *options, const gchar *key,
    GError **error)
{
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
    build->key = g_strdup (key);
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

static CvclProgram *
program_new (GstCvclContext *context, const gchar *source, const gchar *all_options, GError **error)
{
  g_autofree gchar *key = make_key (source, all_options);
  cl_program handle =
      cvcl_check_process (error) ? obtain (context, source, all_options, key, error) : NULL;

  if (!handle)
    return NULL;

  CvclProgram *self = g_new0 (CvclProgram, 1);
  self->handle = handle;
  self->kernels = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, release_kernel);
  return self;
}

CvclProgram *
cvcl_program_new (
    GstCvclContext *context, const gchar *source, const gchar *options, GError **error)
{
  g_autofree gchar *all_options = complete_options (context, options);

  return program_new (context, source, all_options, error);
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

typedef struct {
  GstCvclContext *context;
  gchar *source, *options, *key;
  CvclProgram **program; /* NULL unless ordered */
  GThread *thread;
  gboolean begun; /* under the lock of `running` */
  gint built; /* atomic */
} Job;

struct CvclPrebuild {
  GstCvclContext *context;
  GPtrArray *jobs;
};

static struct {
  GMutex lock;
  GCond changed;
  guint count;
} running;

static void
count_running (gint change)
{
  g_mutex_lock (&running.lock);
  running.count += change;
  g_cond_broadcast (&running.changed);
  g_mutex_unlock (&running.lock);
}

/* A driver that is torn down under its compiler crashes. */
static void
wait_at_exit (void)
{
  if (!cvcl_check_process (NULL))
    return;
  g_mutex_lock (&running.lock);
  while (running.count > 0)
    g_cond_wait (&running.changed, &running.lock);
  g_mutex_unlock (&running.lock);
}

static gpointer
job_run (gpointer data)
{
  Job *job = data;
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&running.lock);
  job->begun = TRUE;
  g_cond_broadcast (&running.changed);
  g_mutex_unlock (&running.lock);

  cl_program program = obtain (job->context, job->source, job->options, job->key, &error);
  if (program)
    clReleaseProgram (program);
  if (error)
    GST_WARNING_OBJECT (job->context, "going on without a faster kernel: %s", error->message);
  g_atomic_int_set (&job->built, program != NULL);
  count_running (-1);
  return NULL;
}

/* Jobs reach the compilers in the order of their starts. */
static void
start_job (Job *job)
{
  count_running (1);
  job->thread = g_thread_new ("cvcl-compile", job_run, job);
  g_mutex_lock (&running.lock);
  while (!job->begun)
    g_cond_wait (&running.changed, &running.lock);
  g_mutex_unlock (&running.lock);
}

static void
job_free (gpointer data)
{
  Job *job = data;

  if (job->thread && cvcl_check_process (NULL))
    g_thread_join (job->thread);
  g_free (job->source);
  g_free (job->options);
  g_free (job->key);
  g_free (job);
}

static gboolean
job_is_done (Job *job)
{
  if (job->thread)
    return g_atomic_int_get (&job->built);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&job->context->programs_lock);
  GList *link = g_queue_find_custom (&job->context->programs, job->key, build_compare);
  return link && ((CvclBuild *) link->data)->handle;
}

CvclPrebuild *
cvcl_prebuild_new (GstCvclContext *context)
{
  CvclPrebuild *self = g_new (CvclPrebuild, 1);

  *self = (CvclPrebuild){ gst_object_ref (context), g_ptr_array_new_with_free_func (job_free) };
  return self;
}

void
cvcl_prebuild_add (CvclPrebuild *self, const gchar *source, const gchar *options)
{
  cvcl_prebuild_order (self, NULL, source, options);
}

void
cvcl_prebuild_order (
    CvclPrebuild *self, CvclProgram **program, const gchar *source, const gchar *options)
{
  Job *job = g_new0 (Job, 1);

  job->context = self->context;
  job->program = program;
  job->source = g_strdup (source);
  job->options = complete_options (self->context, options);
  job->key = make_key (source, job->options);
  g_ptr_array_add (self->jobs, job);
}

void
cvcl_prebuild_start (CvclPrebuild *self)
{
  static gsize registered;

  if (g_once_init_enter (&registered))
    g_once_init_leave (&registered, atexit (wait_at_exit) == 0 ? 1 : 2);
  for (guint i = 0; i < self->jobs->len; i++) {
    Job *job = self->jobs->pdata[i];

    if (!job->thread && cvcl_check_process (NULL))
      start_job (job);
  }
}

/* Only NVIDIA's has helpers, and Oclgrind's crashes. */
void
cvcl_prebuild_hurry (CvclPrebuild *self)
{
  if (self->context->device.ptx && !cvcl_prebuild_is_done (self))
    cvcl_prebuild_start (self);
}

gboolean
cvcl_prebuild_deliver (CvclPrebuild *self, GError **error)
{
  cvcl_prebuild_hurry (self);
  for (guint i = 0; i < self->jobs->len; i++) {
    Job *job = self->jobs->pdata[i];

    if (job->program &&
        !(*job->program = program_new (self->context, job->source, job->options, error)))
      return FALSE;
  }
  return TRUE;
}

gboolean
cvcl_prebuild_is_done (CvclPrebuild *self)
{
  for (guint i = 0; i < self->jobs->len; i++)
    if (!job_is_done (self->jobs->pdata[i]))
      return FALSE;
  return TRUE;
}

void
cvcl_prebuild_free (CvclPrebuild *self)
{
  g_ptr_array_unref (self->jobs);
  gst_object_unref (self->context);
  g_free (self);
}
