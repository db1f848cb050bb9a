#include "gstcvclallocator.h"

#include <string.h>

#include "cl/frame-memory.h"

G_GNUC_INTERNAL
G_DECLARE_FINAL_TYPE (GstCvclAllocator, cvcl_allocator, CVCL, ALLOCATOR, GstAllocator)

struct _GstCvclAllocator {
  GstAllocator parent;
  GstCvclContext *context;
  /* A pool discards a buffer whose memory was shared, so blocks are recycled here as well. */
  GMutex lock;
  CvclShelf *shelf;
};

G_DEFINE_TYPE (GstCvclAllocator, cvcl_allocator, GST_TYPE_ALLOCATOR)

static void
forget_device_side (CvclFrameMemory *memory)
{
  for (guint plane = 0; plane < GST_VIDEO_MAX_PLANES; plane++)
    g_clear_pointer (&memory->sent[plane].arrival, clReleaseEvent);
  g_hash_table_remove_all (memory->views);
}

static void
count_writer (GstMemory *part, const GstMapInfo *info, gint change)
{
  CvclFrameMemory *memory = cvcl_frame_memory_whole (part);

  if (!(info->flags & GST_MAP_WRITE))
    return;
  g_mutex_lock (&memory->lock);
  memory->writers += change;
  forget_device_side (memory);
  g_mutex_unlock (&memory->lock);
}

static gpointer
memory_map (GstMemory *part, GstMapInfo *info, gsize max_size)
{
  count_writer (part, info, 1);
  return cvcl_frame_memory_whole (part)->block->host;
}

static void
memory_unmap (GstMemory *part, GstMapInfo *info)
{
  count_writer (part, info, -1);
}

static GstMemory *
memory_share (GstMemory *memory, gssize offset, gssize size)
{
  GstMemory *whole = &cvcl_frame_memory_whole (memory)->parent;
  GstMemory *part = (GstMemory *) g_new0 (CvclFrameMemory, 1);

  gst_memory_init (part, GST_MINI_OBJECT_FLAGS (whole) | GST_MINI_OBJECT_FLAG_LOCK_READONLY,
      memory->allocator, whole, memory->maxsize, memory->align, memory->offset + offset,
      size == -1 ? memory->size - offset : (gsize) size);
  return part;
}

static GstMemory *
cvcl_allocator_alloc (GstAllocator *allocator, gsize size, GstAllocationParams *params)
{
  GstCvclAllocator *self = CVCL_ALLOCATOR (allocator);
  gsize max_size = params->prefix + size + params->padding;
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&self->lock);
  g_autoptr (CvclMem) block =
      cvcl_shelf_take (self->shelf, self->context, CVCL_MEM_MIRRORED, max_size, &error);
  g_mutex_unlock (&self->lock);
  /* Ordinary memory only costs speed, and a device that is really full fails the analysis. */
  if (!block || ((guintptr) block->host & params->align)) {
    GST_WARNING_OBJECT (self, "using ordinary memory: %s", error ? error->message : "alignment");
    return gst_allocator_alloc (NULL, size, params);
  }

  memset (block->host, 0, params->prefix);
  memset ((guint8 *) block->host + params->prefix + size, 0, params->padding);

  CvclFrameMemory *memory = g_new0 (CvclFrameMemory, 1);
  gst_memory_init (&memory->parent, params->flags, allocator, NULL, max_size, params->align,
      params->prefix, size);
  g_mutex_init (&memory->lock);
  memory->views = g_hash_table_new_full (
      g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, (GDestroyNotify) cvcl_mem_unref);
  memory->block = g_steal_pointer (&block);
  return &memory->parent;
}

static void
cvcl_allocator_free (GstAllocator *allocator, GstMemory *part)
{
  CvclFrameMemory *memory = (CvclFrameMemory *) part;

  if (memory->block) {
    forget_device_side (memory);
    g_hash_table_unref (memory->views);
    g_mutex_clear (&memory->lock);
    cvcl_mem_unref (memory->block);
  }
  g_free (memory);
}

static void
cvcl_allocator_finalize (GObject *object)
{
  GstCvclAllocator *self = CVCL_ALLOCATOR (object);

  cvcl_shelf_free (self->shelf);
  g_mutex_clear (&self->lock);
  gst_clear_object (&self->context);
  G_OBJECT_CLASS (cvcl_allocator_parent_class)->finalize (object);
}

static void
cvcl_allocator_class_init (GstCvclAllocatorClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cvcl_allocator_finalize;
  GST_ALLOCATOR_CLASS (klass)->alloc = cvcl_allocator_alloc;
  GST_ALLOCATOR_CLASS (klass)->free = cvcl_allocator_free;
}

static void
cvcl_allocator_init (GstCvclAllocator *self)
{
  GstAllocator *allocator = GST_ALLOCATOR (self);

  allocator->mem_type = CVCL_FRAME_MEMORY_TYPE;
  allocator->mem_map_full = memory_map;
  allocator->mem_unmap_full = memory_unmap;
  allocator->mem_share = memory_share;
  /* Copies go to ordinary memory. */
  GST_OBJECT_FLAG_SET (self, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
  g_mutex_init (&self->lock);
  self->shelf = cvcl_shelf_new ();
}

GstAllocator *
cvcl_allocator_new (GstCvclContext *context)
{
  GstCvclAllocator *self = gst_object_ref_sink (g_object_new (cvcl_allocator_get_type (), NULL));

  self->context = gst_object_ref (context);
  return GST_ALLOCATOR (self);
}
