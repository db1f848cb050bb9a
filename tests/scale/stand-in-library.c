/* CUDA's driver and GStreamer's CUDA library, as far as the importer uses them, on the host. An
 * allocation is a file in memory. A copy happens only when it is waited for. The function named by
 * CVCL_STAND_IN_FAILS fails. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "frame/cuda-api.h"

#define DEFINE(name, ...) \
  CuResult name (__VA_ARGS__); \
  CuResult name (__VA_ARGS__)
#define MAY_FAIL \
  if (g_strcmp0 (g_getenv ("CVCL_STAND_IN_FAILS"), G_STRFUNC) == 0) \
  return 1
/* NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA's addresses are integers */
#define POINTER(address) ((gpointer) (guintptr) (address))

typedef struct {
  CuAddress to, from;
  gsize size;
} Stream;

DEFINE (cuGetErrorName, CuResult result, const gchar **name)
{
  *name = "CUDA_ERROR_STAND_IN";
  return 0;
}

DEFINE (cuCtxGetDevice, gint *device)
{
  *device = 0;
  return 0;
}

DEFINE (cuDeviceGetUuid, guint8 *uuid, gint device)
{
  memset (uuid, g_strcmp0 (g_getenv ("CVCL_STAND_IN_FAILS"), "same GPU") == 0, CU_UUID_SIZE);
  return 0;
}

DEFINE (cuStreamCreate, Stream **stream, guint flags)
{
  MAY_FAIL;
  *stream = g_new0 (Stream, 1);
  return 0;
}

DEFINE (cuStreamDestroy_v2, Stream *stream)
{
  g_free (stream);
  return 0;
}

DEFINE (cuMemcpyDtoDAsync_v2, CuAddress to, CuAddress from, gsize size, Stream *stream)
{
  MAY_FAIL;
  *stream = (Stream){ to, from, size };
  return 0;
}

DEFINE (cuEventCreate, Stream **event, guint flags)
{
  return cuStreamCreate (event, flags);
}

DEFINE (cuEventDestroy_v2, Stream *event)
{
  return cuStreamDestroy_v2 (event);
}

DEFINE (cuEventRecord, Stream *event, const Stream *stream)
{
  *event = *stream;
  return 0;
}

DEFINE (cuEventSynchronize, const Stream *event)
{
  memcpy (POINTER (event->to), POINTER (event->from), event->size);
  return 0;
}

DEFINE (cuMemGetAllocationGranularity, gsize *size, const CuAllocationKind *kind, gint option)
{
  *size = (gsize) sysconf (_SC_PAGESIZE);
  return 0;
}

DEFINE (cuMemCreate, CuAllocation *allocation, gsize size, gconstpointer kind, guint64 flags)
{
  MAY_FAIL;
  *allocation = memfd_create ("stand-in", 0);
  return ftruncate ((gint) *allocation, (off_t) size);
}

DEFINE (cuMemRelease, CuAllocation allocation)
{
  return close ((gint) allocation);
}

DEFINE (
    cuMemExportToShareableHandle, gint *descriptor, CuAllocation block, gint type, guint64 flags)
{
  MAY_FAIL;
  *descriptor = dup ((gint) block);
  return 0;
}

DEFINE (
    cuMemAddressReserve, CuAddress *address, gsize size, gsize unit, CuAddress at, guint64 flags)
{
  *address = (guintptr) mmap (NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return 0;
}

DEFINE (cuMemAddressFree, CuAddress address, gsize size)
{
  return munmap (POINTER (address), size);
}

DEFINE (cuMemMap, CuAddress address, gsize size, gsize offset, CuAllocation block, guint64 flags)
{
  MAY_FAIL;
  return mmap (POINTER (address), size, PROT_NONE, MAP_SHARED | MAP_FIXED, (gint) block, 0) ==
      MAP_FAILED;
}

DEFINE (cuMemSetAccess, CuAddress address, gsize size, const CuAccess *access, gsize count)
{
  return mprotect (POINTER (address), size, PROT_READ | PROT_WRITE);
}

DEFINE (cuMemUnmap, CuAddress address, gsize size)
{
  return mprotect (POINTER (address), size, PROT_NONE);
}

DEFINE (gst_cuda_context_push, GstObject *context)
{
  return GST_IS_OBJECT (context);
}

DEFINE (gst_cuda_context_pop, gpointer *popped)
{
  return TRUE;
}
