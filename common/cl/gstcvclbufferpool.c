/**
 * GstCvclBufferPool:
 *
 * Video buffers that reach the device fastest: pinned host memory beside a discrete GPU, and memory
 * that the device reads in place elsewhere. A frame is uploaded once however many elements read it,
 * and again after it is mapped for writing. Elements offer this pool upstream; an application that
 * feeds `appsrc` can fill its buffers directly.
 */
#include "gstcvclbufferpool.h"

#include "gstcvclallocator.h"

struct _GstCvclBufferPool {
  GstVideoBufferPool parent;
  GstCvclContext *context;
  GstAllocator *allocator;
};

G_DEFINE_TYPE (GstCvclBufferPool, gst_cvcl_buffer_pool, GST_TYPE_VIDEO_BUFFER_POOL)

static gboolean
gst_cvcl_buffer_pool_set_config (GstBufferPool *pool, GstStructure *config)
{
  GstAllocationParams params;

  gst_allocation_params_init (&params);
  gst_buffer_pool_config_get_allocator (config, NULL, &params);
  gst_buffer_pool_config_set_allocator (config, GST_CVCL_BUFFER_POOL (pool)->allocator, &params);
  return GST_BUFFER_POOL_CLASS (gst_cvcl_buffer_pool_parent_class)->set_config (pool, config);
}

static void
gst_cvcl_buffer_pool_finalize (GObject *object)
{
  GstCvclBufferPool *self = GST_CVCL_BUFFER_POOL (object);

  gst_clear_object (&self->allocator);
  gst_clear_object (&self->context);
  G_OBJECT_CLASS (gst_cvcl_buffer_pool_parent_class)->finalize (object);
}

static void
gst_cvcl_buffer_pool_class_init (GstCvclBufferPoolClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_cvcl_buffer_pool_finalize;
  GST_BUFFER_POOL_CLASS (klass)->set_config = gst_cvcl_buffer_pool_set_config;
}

static void
gst_cvcl_buffer_pool_init (GstCvclBufferPool *self)
{
}

/**
 * gst_cvcl_buffer_pool_new:
 * @context: the context of the elements that will read the frames
 *
 * Returns: (transfer full): a pool, configured like any #GstVideoBufferPool
 */
GstBufferPool *
gst_cvcl_buffer_pool_new (GstCvclContext *context)
{
  g_return_val_if_fail (GST_IS_CVCL_CONTEXT (context), NULL);

  GstCvclBufferPool *self = gst_object_ref_sink (g_object_new (GST_TYPE_CVCL_BUFFER_POOL, NULL));
  self->context = gst_object_ref (context);
  self->allocator = cvcl_allocator_new (context);
  return GST_BUFFER_POOL (self);
}

/**
 * gst_cvcl_buffer_pool_get_context:
 * @self: a pool
 *
 * Returns: (transfer none): the context that it was made for
 */
GstCvclContext *
gst_cvcl_buffer_pool_get_context (GstCvclBufferPool *self)
{
  g_return_val_if_fail (GST_IS_CVCL_BUFFER_POOL (self), NULL);
  return self->context;
}
