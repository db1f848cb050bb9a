#include "frame/import.h"

/* A set of planes is a mask of bits. */
#define FOR_EACH_PLANE(plane, planes) \
  for (guint plane = 0; (plane) < GST_VIDEO_MAX_PLANES; (plane)++) \
    if ((planes) >> (plane) &1)

/* Records that the start of a plane's mapping lies at `origin` in `mem`. */
static void
place (CvclImport *self, guint plane, CvclMem *mem, gint64 origin)
{
  self->planes[plane] =
      (CvclPlane){ mem, (gint) (origin + cvcl_frame_get_span (&self->mapped, plane).first_row),
        GST_VIDEO_FRAME_PLANE_STRIDE (&self->mapped, plane) };
}

static cl_int
event_status (cl_event event)
{
  cl_int status = CL_INVALID_EVENT;

  if (event)
    clGetEventInfo (event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
  return status;
}

/* Whether the device has these bytes, or will have them before the batch's next step. */
static gboolean
await_if_sent (CvclBatch *batch, CvclFrameMemory *memory, guint plane, gsize begin, gsize end)
{
  cl_int status = event_status (memory->sent[plane].arrival);

  /* A writer that keeps its map, as decoders do, may have changed the pixels at any time. */
  if (status < 0 || memory->writers > 0 || begin < memory->sent[plane].begin ||
      end > memory->sent[plane].end)
    return FALSE;
  if (status != CL_COMPLETE)
    cvcl_batch_await (batch, memory->sent[plane].arrival);
  return TRUE;
}

/* Brings planes that lie in one memory of the pool. Those that the device lacks go together. */
static void
bring_pooled (CvclImport *self, CvclFrameMemory *memory, guint planes)
{
  gsize first = G_MAXSIZE, last = 0;
  guint missing = 0;

  g_mutex_lock (&memory->lock);
  FOR_EACH_PLANE (plane, planes)
  {
    CvclSpan span = cvcl_frame_get_span (&self->mapped, plane);
    gsize offset = span.map->memory->offset, begin = offset + span.begin, end = offset + span.end;

    place (self, plane, memory->block, (gint64) offset);
    if (await_if_sent (self->batch, memory, plane, begin, end))
      continue;
    missing |= 1U << plane;
    first = MIN (first, begin);
    last = MAX (last, end);
  }

  cl_event arrival =
      missing ? cvcl_batch_upload_shared (self->batch, memory->block, first, last - first) : NULL;
  FOR_EACH_PLANE (plane, missing)
  {
    cvcl_context_count (self->batch->context, uploads);
    g_clear_pointer (&memory->sent[plane].arrival, clReleaseEvent);
    if (arrival)
      clRetainEvent (arrival);
    memory->sent[plane].arrival = arrival;
    memory->sent[plane].begin = first;
    memory->sent[plane].end = last;
  }
  g_clear_pointer (&arrival, clReleaseEvent);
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
  self->in_cuda = cvcl_cuda_prepare (&self->cuda, self->batch->context, buffer);
  if (!cvcl_frame_map (&self->mapped, info, buffer,
          self->in_cuda ? GST_MAP_READ | CVCL_MAP_DEVICE : GST_MAP_READ, error))
    return FALSE;
  self->home = pool_memory (self, 0);
  for (guint plane = 0; plane < GST_VIDEO_MAX_PLANES; plane++) {
    self->planes[plane] = (CvclPlane){ 0 };
    if (plane < GST_VIDEO_INFO_N_PLANES (info) && pool_memory (self, plane) != self->home)
      self->home = NULL;
  }
  return TRUE;
}

/* All planes come at once: the wait costs far more than the copy. */
static void
bring_from_cuda (CvclImport *self)
{
  CvclMem *block = cvcl_batch_ok (self->batch)
      ? cvcl_cuda_copy (self->cuda, &self->mapped.map[0], &self->batch->error)
      : NULL;

  for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES (&self->mapped); plane++)
    place (self, plane, block, 0);
}

static void
bring_from_host (CvclImport *self, guint planes)
{
  CvclTransfer transfers[GST_VIDEO_MAX_PLANES];
  guint n_transfers = 0;

  FOR_EACH_PLANE (plane, planes)
  {
    CvclSpan span = cvcl_frame_get_span (&self->mapped, plane);
    CvclFrameMemory *memory = pool_memory (self, plane);
    gsize size = span.end - span.begin;

    if (memory) {
      bring_pooled (self, memory, 1U << plane);
      continue;
    }
    cvcl_batch_reserve (self->batch, &self->staging[plane], CVCL_MEM_DEVICE, size);
    cvcl_context_count (self->batch->context, uploads);
    place (self, plane, self->staging[plane], -span.begin);
    transfers[n_transfers++] =
        (CvclTransfer){ self->staging[plane], span.map->data + span.begin, size };
  }
  cvcl_ring_upload (&self->ring, self->batch, transfers, n_transfers);
}

const CvclPlane *
cvcl_import_get_planes (CvclImport *self, guint first, guint count)
{
  guint absent = 0;

  for (guint plane = first; plane < first + count; plane++)
    absent |= self->planes[plane].mem ? 0 : 1U << plane;
  if (absent && self->in_cuda)
    bring_from_cuda (self);
  else if (absent && self->home)
    bring_pooled (self, self->home, absent);
  else if (absent)
    bring_from_host (self, absent);
  return &self->planes[first];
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
  cvcl_ring_rewind (&self->ring);
}

void
cvcl_import_clear (CvclImport *self)
{
  cvcl_ring_clear (&self->ring);
  g_clear_pointer (&self->cuda, cvcl_cuda_free);
  for (guint plane = 0; plane < GST_VIDEO_MAX_PLANES; plane++)
    g_clear_pointer (&self->staging[plane], cvcl_mem_unref);
}
