/* Finding an OpenCL device, and what kernels need to know about it. */
#pragma once

#include "cl/errors.h"

typedef struct {
  cl_device_id id;
  cl_platform_id platform;
  guint platform_number, number; /* in OpenCL's lists, by which another process finds it */
  cl_device_type type;
  gchar name[256];
  gboolean gpu_shapes; /* run the kernels shaped for GPUs (CVCL_GPU in kernels) */
  guint ptx; /* compute capability where inline PTX may be used, else 0 (CVCL_PTX) */
  gboolean unified; /* the device works in host memory */
  gboolean has_doubles;
  guint compute_units;
  guint64 memory;
  guint64 max_allocation;
  gchar flaw[256]; /* why it cannot run our kernels; empty in any device that was found */
} CvclDevice;

/* What every device that is found allows a group. */
#define CVCL_MIN_GROUP_ITEMS 256
#define CVCL_MIN_LOCAL_MEMORY 32768

/* `choice` itself; for NULL or "", GST_CVCL_DEVICE, else "auto". */
const gchar *cvcl_device_choice (const gchar *choice);

/* Resolves auto, gpu, cpu, gpu:N, cpu:N or part of a name. GST_CVCL_KERNELS=gpu or cpu selects the
 * portable kernels of that shape on any device, and ptx75 or ptx80 lowers `ptx`. Thread-safe. */
gboolean cvcl_device_find (const gchar *choice, CvclDevice *device, GError **error);

/* FALSE if the driver cannot use its cache, which it does not say. */
gboolean cvcl_device_check_cache (const CvclDevice *device, GError **error);

/* Whether the two are the same device running the same kernels. */
gboolean cvcl_device_equal (const CvclDevice *a, const CvclDevice *b);
