/**
 * GstCvclContext:
 *
 * An OpenCL device with its compiled programs. Elements make and share one by themselves; an
 * application makes its own to choose the device for a whole pipeline, or to keep programs compiled
 * between pipelines. It may be used from any thread.
 */
#include "cl/context.h"
#include "cl/program.h"

G_DEFINE_TYPE (GstCvclContext, gst_cvcl_context, GST_TYPE_OBJECT)

static void
gst_cvcl_context_finalize (GObject *object)
{
  GstCvclContext *self = GST_CVCL_CONTEXT (object);

  cvcl_program_cache_clear (self);
  g_clear_pointer (&self->service_queue, clReleaseCommandQueue);
  g_clear_pointer (&self->handle, clReleaseContext);
  g_clear_pointer (&self->profile, g_array_unref);
  cvcl_compilers_clear (&self->compilers);
  g_mutex_clear (&self->programs_lock);
  g_cond_clear (&self->program_built);
  G_OBJECT_CLASS (gst_cvcl_context_parent_class)->finalize (object);
}

static void
gst_cvcl_context_class_init (GstCvclContextClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_cvcl_context_finalize;
}

static void
gst_cvcl_context_init (GstCvclContext *self)
{
  cvcl_compilers_init (&self->compilers);
  g_mutex_init (&self->programs_lock);
  g_cond_init (&self->program_built);
}

/**
 * gst_cvcl_context_new:
 * @device: (nullable): `auto`, `gpu`, `cpu`, `gpu:1` or part of a device's name; %NULL for
 *   `GST_CVCL_DEVICE`, else `auto`
 * @error: return location for a #GstCvclError
 *
 * Returns: (transfer full): a new context, or %NULL with @error set
 */
GstCvclContext *
gst_cvcl_context_new (const gchar *device, GError **error)
{
  g_autoptr (GstCvclContext) self =
      gst_object_ref_sink (g_object_new (GST_TYPE_CVCL_CONTEXT, NULL));
  cl_int status;

  if (!cvcl_device_find (device, &self->device, error))
    return NULL;

  const cl_context_properties properties[] = { CL_CONTEXT_PLATFORM,
    (cl_context_properties) self->device.platform, 0 };
  self->handle = clCreateContext (properties, 1, &self->device.id, NULL, NULL, &status);
  if (status == CL_SUCCESS)
    self->service_queue = clCreateCommandQueue (self->handle, self->device.id, 0, &status);
  if (!cvcl_check (status, error, "open %s", self->device.name))
    return NULL;

  self->compilers.max_helpers = cvcl_compilers_count_helpers (&self->device);
  GST_INFO_OBJECT (self, "opened %s", self->device.name);
  return g_steal_pointer (&self);
}

/**
 * gst_cvcl_context_get_device_name:
 * @self: a context
 *
 * Returns: (transfer none): the name that the driver gives the device
 */
const gchar *
gst_cvcl_context_get_device_name (GstCvclContext *self)
{
  g_return_val_if_fail (GST_IS_CVCL_CONTEXT (self), NULL);
  return self->device.name;
}

/**
 * gst_cvcl_context_get_stats:
 * @self: a context
 *
 * Reports what the context's users have done, as #guint64 fields: `memory` and `peak-memory` (bytes
 * of device memory), `allocations`, `uploads` (planes of frames) and `builds` (programs compiled).
 *
 * Returns: (transfer full): the counters
 */
GstStructure *
gst_cvcl_context_get_stats (GstCvclContext *self)
{
  g_return_val_if_fail (GST_IS_CVCL_CONTEXT (self), NULL);

  GST_OBJECT_LOCK (self);
  GstStructure *stats =
      gst_structure_new ("cvcl-stats", "memory", G_TYPE_UINT64, self->memory, "peak-memory",
          G_TYPE_UINT64, self->peak_memory, "allocations", G_TYPE_UINT64, self->allocations,
          "uploads", G_TYPE_UINT64, self->uploads, "builds", G_TYPE_UINT64, self->builds, NULL);
  GST_OBJECT_UNLOCK (self);
  return stats;
}

/**
 * gst_cvcl_context_to_gst_context:
 * @self: a context
 *
 * Returns: (transfer full): a persistent #GstContext for gst_element_set_context()
 */
GstContext *
gst_cvcl_context_to_gst_context (GstCvclContext *self)
{
  g_return_val_if_fail (GST_IS_CVCL_CONTEXT (self), NULL);

  GstContext *context = gst_context_new (GST_CVCL_CONTEXT_TYPE, TRUE);
  gst_structure_set (
      gst_context_writable_structure (context), "context", GST_TYPE_CVCL_CONTEXT, self, NULL);
  return context;
}

/**
 * gst_cvcl_context_from_gst_context:
 * @context: any #GstContext
 *
 * Returns: (transfer full) (nullable): the context that it carries, or %NULL if it is another kind
 */
GstCvclContext *
gst_cvcl_context_from_gst_context (GstContext *context)
{
  GstCvclContext *self = NULL;

  g_return_val_if_fail (GST_IS_CONTEXT (context), NULL);
  if (gst_context_has_context_type (context, GST_CVCL_CONTEXT_TYPE))
    gst_structure_get (
        gst_context_get_structure (context), "context", GST_TYPE_CVCL_CONTEXT, &self, NULL);
  return self;
}
