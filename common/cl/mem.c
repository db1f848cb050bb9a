#include "cl/mem.h"

#include <stdlib.h>

/* Integrated GPUs share host memory only in whole pages. */
#define PAGE_SIZE 4096
/* Idle blocks that a shelf keeps after a burst. */
#define MAX_IDLE 16

static cl_int
allocate (CvclMem *self, CvclMemKind kind, gsize size)
{
  GstCvclContext *context = self->context;
  cl_mem_flags flags = CL_MEM_READ_WRITE;
  cl_int status = CL_SUCCESS;

  if (kind == CVCL_MEM_MIRRORED && context->device.unified) {
    size = GST_ROUND_UP_N (size, PAGE_SIZE);
    self->host = aligned_alloc (PAGE_SIZE, size);
    if (!self->host)
      return CL_OUT_OF_HOST_MEMORY;
    flags |= CL_MEM_USE_HOST_PTR;
  }
  if (kind != CVCL_MEM_PINNED)
    self->handle = clCreateBuffer (context->handle, flags, size, self->host, &status);
  if (status != CL_SUCCESS || kind == CVCL_MEM_DEVICE || self->host)
    return status;

  self->pinned =
      clCreateBuffer (context->handle, flags | CL_MEM_ALLOC_HOST_PTR, size, NULL, &status);
  if (status == CL_SUCCESS)
    self->host = clEnqueueMapBuffer (context->service_queue, self->pinned, CL_TRUE,
        CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL, &status);
  return status;
}

static CvclMem *
new_empty (GstCvclContext *context)
{
  CvclMem *self = g_new0 (CvclMem, 1);

  self->references = 1;
  self->context = gst_object_ref (context);
  return self;
}

static CvclMem *
count_in (CvclMem *self, gsize size)
{
  GstCvclContext *context = self->context;

  self->size = size;
  GST_OBJECT_LOCK (context);
  context->allocations++;
  context->memory += self->handle ? size : 0;
  context->peak_memory = MAX (context->peak_memory, context->memory);
  GST_OBJECT_UNLOCK (context);
  return self;
}

CvclMem *
cvcl_mem_new (GstCvclContext *context, CvclMemKind kind, gsize size, GError **error)
{
  if (!cvcl_check_process (error))
    return NULL;
  if (size > context->device.max_allocation - CVCL_MEM_SLACK) {
    g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_NO_MEMORY,
        "This input needs a block of %.0f MB, but %s allows %.0f MB. Use a smaller input, or "
        "choose another device.",
        (gdouble) size / 1e6, context->device.name, (gdouble) context->device.max_allocation / 1e6);
    return NULL;
  }

  g_autoptr (CvclMem) self = new_empty (context);
  if (!cvcl_check (allocate (self, kind, size + CVCL_MEM_SLACK), error,
          "allocate %" G_GSIZE_FORMAT " bytes on %s", size, context->device.name))
    return NULL;
  return count_in (g_steal_pointer (&self), size);
}

CvclMem *
cvcl_mem_adopt (GstCvclContext *context, cl_mem handle, gsize size)
{
  CvclMem *self = new_empty (context);

  self->handle = handle;
  return count_in (self, size);
}

CvclMem *
cvcl_mem_ref (CvclMem *self)
{
  g_atomic_int_inc (&self->references);
  return self;
}

void
cvcl_mem_unref (CvclMem *self)
{
  if (!self || !g_atomic_int_dec_and_test (&self->references))
    return;
  /* In a forked child the block is the parent's. */
  if (!cvcl_check_process (NULL))
    return;

  GstCvclContext *context = self->context;
  gsize on_device = self->handle ? self->size : 0;

  g_clear_pointer (&self->handle, clReleaseMemObject);
  if (!self->pinned) {
    free (self->host);
  } else if (self->host) {
    clEnqueueUnmapMemObject (context->service_queue, self->pinned, self->host, 0, NULL, NULL);
    clFinish (context->service_queue);
  }
  g_clear_pointer (&self->pinned, clReleaseMemObject);

  GST_OBJECT_LOCK (context);
  context->memory -= on_device;
  GST_OBJECT_UNLOCK (context);
  gst_object_unref (context);
  g_free (self);
}

gboolean
cvcl_mem_fetch (CvclMem *self, gsize size, GError **error)
{
  return size == 0 ||
      (cvcl_check_process (error) &&
          cvcl_check (clEnqueueReadBuffer (self->context->service_queue, self->handle, CL_TRUE, 0,
                          size, self->host, 0, NULL, NULL),
              error, "read results from %s", self->context->device.name));
}

CvclShelf *
cvcl_shelf_new (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) cvcl_mem_unref);
}

void
cvcl_shelf_free (CvclShelf *shelf)
{
  if (shelf)
    g_ptr_array_unref (shelf);
}

CvclMem *
cvcl_shelf_take (
    CvclShelf *shelf, GstCvclContext *context, CvclMemKind kind, gsize size, GError **error)
{
  CvclMem *found = NULL;
  guint idle = 0;

  for (guint i = shelf->len; i-- > 0;) {
    CvclMem *block = g_ptr_array_index (shelf, i);

    if (g_atomic_int_get (&block->references) > 1)
      continue;
    if (block->size < size || ++idle > MAX_IDLE)
      g_ptr_array_remove_index (shelf, i);
    else if (!found)
      found = block;
  }
  if (!found) {
    found = cvcl_mem_new (context, kind, size, error);
    if (!found)
      return NULL;
    g_ptr_array_add (shelf, found);
  }
  return cvcl_mem_ref (found);
}
