#include "frame/cuda.h"

#include <string.h>
#include <unistd.h>

#include "frame/cuda-api.h"
#include "frame/map.h"

struct _CvclCuda {
  CvclCudaApi api;
  GstObject *owner; /* the GstCudaContext of the frames */
  gsize frame_size;
  gpointer stream, copied;

  gsize size;
  CuAllocation allocation;
  CuAddress address;
  gboolean mapped;
  CvclMem *block; /* NULL if sharing failed */
};

#define CUDA(operation, function, ...) \
  cvcl_cuda_check (&self->api, self->api.function (__VA_ARGS__), operation, error)

static gboolean
enter (CvclCuda *self, GError **error)
{
  return self->api.gst_cuda_context_push (self->owner) ||
      cvcl_fail (error, OPENCL, "The frame's CUDA context cannot be entered.");
}

static gboolean
find_common_gpu (CvclCuda *self, const CvclDevice *device, gint *gpu, GError **error)
{
  guint8 ours[CU_UUID_SIZE], theirs[CU_UUID_SIZE];

  if (!CUDA ("name its device", cuCtxGetDevice, gpu) ||
      !CUDA ("identify its device", cuDeviceGetUuid, theirs, *gpu))
    return FALSE;
  if (clGetDeviceInfo (device->id, CVCL_DEVICE_UUID, sizeof ours, ours, NULL) != CL_SUCCESS ||
      memcmp (ours, theirs, sizeof ours) != 0)
    return cvcl_fail (error, NO_DEVICE,
        "They lie on CUDA device %d, which is not %s. Choose that GPU with the device property.",
        *gpu, device->name);
  return TRUE;
}

static gboolean
allocate (CvclCuda *self, gint gpu, GError **error)
{
  const CuAccess access = { { CU_LOCATION_DEVICE, gpu }, CU_ACCESS_READ_WRITE };
  const CuAllocationKind kind = { .type = CU_ALLOCATION_PINNED,
    .handle_types = CU_HANDLE_FILE_DESCRIPTOR,
    .location = access.location };
  gsize page = 0;

  if (!CUDA ("give its page size", cuMemGetAllocationGranularity, &page, &kind, 0))
    return FALSE;
  self->size = GST_ROUND_UP_N (self->frame_size + CVCL_MEM_SLACK, page);
  self->mapped = CUDA ("allocate a block", cuMemCreate, &self->allocation, self->size, &kind, 0) &&
      CUDA ("reserve addresses", cuMemAddressReserve, &self->address, self->size, 0, 0, 0) &&
      CUDA ("map a block", cuMemMap, self->address, self->size, 0, self->allocation, 0);
  return self->mapped &&
      CUDA ("open a block", cuMemSetAccess, self->address, self->size, &access, 1);
}

/* NVIDIA's OpenCL sees a finished copy without acquiring the block, which would cost each frame a
 * command and a wait. */
static gboolean
show_to_opencl (CvclCuda *self, GstCvclContext *context, GError **error)
{
  gint descriptor = -1;
  cl_int status;

  if (!CUDA ("export a block", cuMemExportToShareableHandle, &descriptor, self->allocation,
          CU_HANDLE_FILE_DESCRIPTOR, 0))
    return FALSE;

  /* An import that succeeds takes the descriptor. */
  const cl_ulong properties[] = { CVCL_EXTERNAL_MEMORY_FD, (cl_ulong) descriptor, 0 };
  cl_mem handle = self->api.clCreateBufferWithProperties (
      context->handle, properties, CL_MEM_READ_WRITE, self->size, NULL, &status);
  if (!cvcl_check (status, error, "import CUDA memory on %s", context->device.name)) {
    close (descriptor);
    return FALSE;
  }
  self->block = cvcl_mem_adopt (context, handle, self->size - CVCL_MEM_SLACK);
  return TRUE;
}

static gboolean
share (CvclCuda *self, GstCvclContext *context, GError **error)
{
  gint gpu = 0;

  if (!cvcl_cuda_api_load (&self->api, error) || !enter (self, error))
    return FALSE;

  /* A stream with no flags also waits for the default stream, on which GStreamer copies memory. */
  gboolean ok = find_common_gpu (self, &context->device, &gpu, error) &&
      CUDA ("create a stream", cuStreamCreate, &self->stream, 0) &&
      CUDA ("create an event", cuEventCreate, &self->copied, CU_EVENT_SLEEPS | CU_EVENT_UNTIMED) &&
      allocate (self, gpu, error) && show_to_opencl (self, context, error);
  self->api.gst_cuda_context_pop (NULL);
  return ok;
}

void
cvcl_cuda_free (CvclCuda *self)
{
  const CvclCudaApi *api = &self->api;

  cvcl_mem_unref (self->block);
  if (self->stream && enter (self, NULL)) {
    if (self->mapped)
      api->cuMemUnmap (self->address, self->size);
    if (self->address)
      api->cuMemAddressFree (self->address, self->size);
    if (self->allocation)
      api->cuMemRelease (self->allocation);
    if (self->copied)
      api->cuEventDestroy_v2 (self->copied);
    api->cuStreamDestroy_v2 (self->stream);
    api->gst_cuda_context_pop (NULL);
  }
  gst_object_unref (self->owner);
  cvcl_cuda_api_unload (&self->api);
  g_free (self);
}

gboolean
cvcl_cuda_prepare (CvclCuda **self, GstCvclContext *context, GstBuffer *buffer)
{
  GstMemory *memory = gst_buffer_n_memory (buffer) == 1 ? gst_buffer_peek_memory (buffer, 0) : NULL;
  g_autoptr (GError) error = NULL;

  if (!memory || !gst_memory_is_type (memory, CVCL_CUDA_MEMORY_TYPE))
    return FALSE;

  GstObject *owner = ((CvclCudaMemory *) memory)->context;
  if (*self && (*self)->owner == owner && (*self)->frame_size >= memory->size)
    return (*self)->block != NULL;

  g_clear_pointer (self, cvcl_cuda_free);
  *self = g_new0 (CvclCuda, 1);
  (*self)->owner = gst_object_ref (owner);
  (*self)->frame_size = memory->size;
  if (share (*self, context, &error))
    GST_INFO_OBJECT (context, "Frames in CUDA memory stay on %s", context->device.name);
  else
    GST_WARNING_OBJECT (context, "Frames in CUDA memory go through the host. %s", error->message);
  return error == NULL;
}

CvclMem *
cvcl_cuda_copy (CvclCuda *self, const GstMapInfo *map, GError **error)
{
  if (self->api.gst_cuda_memory_sync)
    self->api.gst_cuda_memory_sync (map->memory);
  if (!enter (self, error))
    return NULL;

  gboolean ok = CUDA ("copy a frame", cuMemcpyDtoDAsync_v2, self->address, (guintptr) map->data,
                    map->size, self->stream) &&
      CUDA ("mark a copy", cuEventRecord, self->copied, self->stream) &&
      CUDA ("finish a copy", cuEventSynchronize, self->copied);
  self->api.gst_cuda_context_pop (NULL);
  if (!ok)
    g_prefix_error (error,
        "A frame in CUDA memory could not be read; put cudadownload before this "
        "element to read it through the host. ");
  return ok ? self->block : NULL;
}
