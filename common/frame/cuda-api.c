#include "frame/cuda-api.h"

#include <dlfcn.h>

enum {
  DRIVER,
  GSTREAMER,
  OPENCL
};

static const gchar *const library_names[] = { "libcuda.so.1", "libgstcuda-1.0.so.0" };

#define FUNCTION(library, name) #name, G_STRUCT_OFFSET(CvclCudaApi, name), library

static const struct {
  const gchar *name;
  glong offset;
  guint library;
} functions[] = {
  { FUNCTION (DRIVER, cuGetErrorName) },
  { FUNCTION (DRIVER, cuCtxGetDevice) },
  { FUNCTION (DRIVER, cuDeviceGetUuid) },
  { FUNCTION (DRIVER, cuStreamCreate) },
  { FUNCTION (DRIVER, cuStreamDestroy_v2) },
  { FUNCTION (DRIVER, cuEventCreate) },
  { FUNCTION (DRIVER, cuEventRecord) },
  { FUNCTION (DRIVER, cuEventSynchronize) },
  { FUNCTION (DRIVER, cuEventDestroy_v2) },
  { FUNCTION (DRIVER, cuMemGetAllocationGranularity) },
  { FUNCTION (DRIVER, cuMemCreate) },
  { FUNCTION (DRIVER, cuMemRelease) },
  { FUNCTION (DRIVER, cuMemExportToShareableHandle) },
  { FUNCTION (DRIVER, cuMemAddressReserve) },
  { FUNCTION (DRIVER, cuMemAddressFree) },
  { FUNCTION (DRIVER, cuMemMap) },
  { FUNCTION (DRIVER, cuMemUnmap) },
  { FUNCTION (DRIVER, cuMemSetAccess) },
  { FUNCTION (DRIVER, cuMemcpyDtoDAsync_v2) },
  { FUNCTION (GSTREAMER, gst_cuda_context_push) },
  { FUNCTION (GSTREAMER, gst_cuda_context_pop) },
  { FUNCTION (OPENCL, clCreateBufferWithProperties) },
};

gboolean
cvcl_cuda_api_load (CvclCudaApi *self, GError **error)
{
  for (gsize i = 0; i < G_N_ELEMENTS (library_names); i++)
    if (!(self->libraries[i] = dlopen (library_names[i], RTLD_NOW | RTLD_NOLOAD)))
      return cvcl_fail (error, NOT_FOUND, "%s is not loaded.", library_names[i]);

  for (gsize i = 0; i < G_N_ELEMENTS (functions); i++) {
    gboolean linked = functions[i].library == OPENCL;
    gpointer function =
        dlsym (linked ? RTLD_DEFAULT : self->libraries[functions[i].library], functions[i].name);

    if (!function)
      return cvcl_fail (error, NOT_FOUND, "%s is too old: it has no %s.",
          linked ? "The OpenCL loader" : library_names[functions[i].library], functions[i].name);
    G_STRUCT_MEMBER (gpointer, self, functions[i].offset) = function;
  }
  self->gst_cuda_memory_sync = dlsym (self->libraries[GSTREAMER], "gst_cuda_memory_sync");
  return TRUE;
}

void
cvcl_cuda_api_unload (CvclCudaApi *self)
{
  for (gsize i = 0; i < G_N_ELEMENTS (self->libraries); i++)
    g_clear_pointer (&self->libraries[i], dlclose);
}

gboolean
cvcl_cuda_check (const CvclCudaApi *self, CuResult result, const gchar *operation, GError **error)
{
  const gchar *name = NULL;

  if (result == 0)
    return TRUE;
  self->cuGetErrorName (result, &name);
  return cvcl_fail (
      error, OPENCL, "CUDA failed to %s: %s.", operation, name ? name : "an unknown error");
}
