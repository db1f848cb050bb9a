/* The little of CUDA's driver, of GStreamer's CUDA library and of OpenCL 3.0 that sharing memory
 * needs. It is found at run time in the libraries that the decoder has loaded, so cvcl needs none
 * of them to build or to run. */
#pragma once

#include "cl/errors.h"

typedef gint CuResult; /* 0 for success */
typedef guint64 CuAddress;
typedef guint64 CuAllocation;

typedef struct {
  gint type, device;
} CuLocation;

typedef struct {
  gint type, handle_types;
  CuLocation location;
  gpointer windows_only;
  guint8 flags[8];
} CuAllocationKind;

typedef struct {
  CuLocation location;
  gint flags;
} CuAccess;

enum {
  CU_ALLOCATION_PINNED = 1,
  CU_HANDLE_FILE_DESCRIPTOR = 1,
  CU_LOCATION_DEVICE = 1,
  CU_ACCESS_READ_WRITE = 3,
  CU_EVENT_SLEEPS = 1,
  CU_EVENT_UNTIMED = 2,
  CU_UUID_SIZE = 16,
};

/* From cl_khr_device_uuid and cl_khr_external_memory_opaque_fd. */
#define CVCL_DEVICE_UUID 0x106A
#define CVCL_EXTERNAL_MEMORY_FD 0x2060

/* The public start of a GstCudaMemory. */
typedef struct {
  GstMemory memory;
  GstObject *context;
} CvclCudaMemory;

typedef struct {
  gpointer libraries[2];

  CuResult (*cuGetErrorName) (CuResult result, const gchar **name);
  CuResult (*cuCtxGetDevice) (gint *device);
  CuResult (*cuDeviceGetUuid) (guint8 *uuid, gint device);
  CuResult (*cuStreamCreate) (gpointer *stream, guint flags);
  CuResult (*cuStreamDestroy_v2) (gpointer stream);
  CuResult (*cuEventCreate) (gpointer *event, guint flags);
  CuResult (*cuEventRecord) (gpointer event, gpointer stream);
  CuResult (*cuEventSynchronize) (gpointer event);
  CuResult (*cuEventDestroy_v2) (gpointer event);
  CuResult (*cuMemGetAllocationGranularity) (
      gsize *size, const CuAllocationKind *kind, gint option);
  CuResult (*cuMemCreate) (
      CuAllocation *allocation, gsize size, const CuAllocationKind *kind, guint64 flags);
  CuResult (*cuMemRelease) (CuAllocation allocation);
  CuResult (*cuMemExportToShareableHandle) (
      gint *descriptor, CuAllocation allocation, gint type, guint64 flags);
  CuResult (*cuMemAddressReserve) (
      CuAddress *address, gsize size, gsize alignment, CuAddress wanted, guint64 flags);
  CuResult (*cuMemAddressFree) (CuAddress address, gsize size);
  CuResult (*cuMemMap) (
      CuAddress address, gsize size, gsize offset, CuAllocation allocation, guint64 flags);
  CuResult (*cuMemUnmap) (CuAddress address, gsize size);
  CuResult (*cuMemSetAccess) (CuAddress address, gsize size, const CuAccess *access, gsize count);
  CuResult (*cuMemcpyDtoDAsync_v2) (CuAddress to, CuAddress from, gsize size, gpointer stream);

  gboolean (*gst_cuda_context_push) (GstObject *context);
  gboolean (*gst_cuda_context_pop) (gpointer *popped);
  /* NULL before GStreamer 1.24, whose elements finish their writes before they push a buffer. */
  void (*gst_cuda_memory_sync) (GstMemory *memory);

  cl_mem (*clCreateBufferWithProperties) (cl_context context, const cl_ulong *properties,
      cl_mem_flags flags, gsize size, gpointer host, cl_int *status);
} CvclCudaApi;

/* Fills a zeroed table. Unload it also after a failure. */
gboolean cvcl_cuda_api_load (CvclCudaApi *self, GError **error);
void cvcl_cuda_api_unload (CvclCudaApi *self);

/* TRUE for success. Otherwise sets an error "CUDA failed to <operation>: <CODE>." */
gboolean cvcl_cuda_check (
    const CvclCudaApi *self, CuResult result, const gchar *operation, GError **error);
