#include "frame/import.h"

static cl_int
event_status (cl_event event)
{
  cl_int status = CL_INVALID_EVENT;

  if (event)
    clGetEventInfo (event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
  return status;
}

static void
upload_once (CvclBatch *batch, CvclFrameMemory *memory, guint plane, gsize begin, gsize end)
{
  g_mutex_lock (&memory->lock);
  cl_event *arrival = &memory->sent[plane].arrival;
  cl_int status = event_status (*arrival);

  /* A writer that keeps its map, as decoders do, may have changed the pixels at any time. */
  if (status < 0 || memory->writers > 0 || begin < memory->sent[plane].begin ||
      end > memory->sent[plane].end) {
    cvcl_context_count (batch->context, uploads);
    g_clear_pointer (arrival, clReleaseEvent);
    *arrival = cvcl_batch_upload_shared (batch, memory->block, begin, end - begin);
    memory->sent[plane].begin = begin;
    memory->sent[plane].end = end;
  } else if (status != CL_COMPLETE) {
    cvcl_batch_await (batch, *arrival);
  }
  g_mutex_unlock (&memory->lock);
}

/* The memory of this context's pool that holds the plane, or NULL. */
static CvclFrameMemory *
pool_memory (const CvclImport *self, guint plane)
{
  GstMemory *part = cvcl_frame_get_span (&self->mapped, plane).map->memory;

  if (!part || !gst_memory_is_type (part, CVCL_FRAME_MEMORY_TYPE))
    return NULL;

  CvclFrameMemory *memory = cvcl_frame_memory_whole (part);
  return memory->block->context == self->batch->context ? memory : NULL;
}

gboolean
cvcl_import_open (CvclImport *self, GstBuffer *buffer, const GstVideoInfo *info, GError **error)
{
  if (!cvcl_frame_map (&self->mapped, info, buffer, GST_MAP_READ, error))
    return FALSE;
  self->home = pool_memory (self, 0);
  for (guint plane = 0; plane < GST_VIDEO_MAX_PLANES; plane++) {
    self->planes[plane] = (CvclPlane){ 0 };
    if (plane < GST_VIDEO_INFO_N_PLANES (info) && pool_memory (self, plane) != self->home)
      self->home = NULL;
  }
  return TRUE;
}

static CvclPlane
bring_plane (CvclImport *self, guint plane)
{
  CvclSpan span = cvcl_frame_get_span (&self->mapped, plane);
  CvclFrameMemory *memory = pool_memory (self, plane);
  gint stride = GST_VIDEO_FRAME_PLANE_STRIDE (&self->mapped, plane);

  if (memory) {
    gsize offset = span.map->memory->offset;

    upload_once (self->batch, memory, plane, offset + span.begin, offset + span.end);
    return (CvclPlane){ memory->block, (gint) (offset + span.first_row), stride };
  }

  gsize size = span.end - span.begin;
  cvcl_batch_reserve (self->batch, &self->staging[plane], CVCL_MEM_DEVICE, size);
  cvcl_batch_write (self->batch, self->staging[plane], 0, size, span.map->data + span.begin);
  cvcl_context_count (self->batch->context, uploads);
  return (CvclPlane){ self->staging[plane], (gint) (span.first_row - span.begin), stride };
}

CvclPlane
cvcl_import_get_plane (CvclImport *self, guint plane)
{
  if (!self->planes[plane].mem)
    self->planes[plane] = bring_plane (self, plane);
  return self->planes[plane];
}

/* A view's name, and where in the memory the pixels that it was made from lie. */
static GBytes *
name_at_home (const CvclImport *self, gconstpointer name, gsize size)
{
  GByteArray *key = g_byte_array_append (g_byte_array_new (), name, size);

  for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES (&self->mapped); plane++) {
    const gint64 place[] = { (guint8 *) self->mapped.data[plane] -
          (guint8 *) self->home->block->host,
      GST_VIDEO_FRAME_PLANE_STRIDE (&self->mapped, plane) };

    g_byte_array_append (key, (const guint8 *) place, sizeof place);
  }
  return g_byte_array_free_to_bytes (key);
}

CvclMem *
cvcl_import_find_view (CvclImport *self, gconstpointer name, gsize size)
{
  if (!self->home)
    return NULL;

  g_autoptr (GBytes) key = name_at_home (self, name, size);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->home->lock);
  CvclMem *view = g_hash_table_lookup (self->home->views, key);
  return view ? cvcl_mem_ref (view) : NULL;
}

void
cvcl_import_leave_view (CvclImport *self, gconstpointer name, gsize size, CvclMem *view)
{
  if (!self->home)
    return;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->home->lock);
  /* The view of a frame with a writer could be stale before anyone finds it. */
  if (self->home->writers == 0 && g_hash_table_size (self->home->views) < CVCL_MAX_KEPT_VIEWS)
    g_hash_table_replace (self->home->views, name_at_home (self, name, size), cvcl_mem_ref (view));
}

void
cvcl_import_close (CvclImport *self)
{
  gst_video_frame_unmap (&self->mapped);
  self->home = NULL;
}

void
cvcl_import_clear (CvclImport *self)
{
  for (guint plane = 0; plane < GST_VIDEO_MAX_PLANES; plane++)
    g_clear_pointer (&self->staging[plane], cvcl_mem_unref);
}
