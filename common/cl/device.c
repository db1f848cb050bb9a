#include "cl/device.h"

#include <CL/cl_ext.h>
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MAX_PLATFORMS 16
#define MAX_DEVICES 64
/* About what PoCL writes for one program. */
#define CACHE_ROOM (1 << 20)

/* A failed query leaves the zero that the caller put there. */
#define QUERY(id, name, field) clGetDeviceInfo (id, name, sizeof (field), &(field), NULL)

static void
find_flaw (CvclDevice *device, const gchar *platform_name)
{
  cl_bool available = CL_FALSE, compiler = CL_FALSE;
  gchar language[256] = "";
  size_t items = 0;
  cl_ulong local_memory = 0;

  QUERY (device->id, CL_DEVICE_AVAILABLE, available);
  QUERY (device->id, CL_DEVICE_COMPILER_AVAILABLE, compiler);
  QUERY (device->id, CL_DEVICE_OPENCL_C_VERSION, language);
  QUERY (device->id, CL_DEVICE_MAX_WORK_GROUP_SIZE, items);
  QUERY (device->id, CL_DEVICE_LOCAL_MEM_SIZE, local_memory);

#define FLAW(...) g_snprintf (device->flaw, sizeof device->flaw, __VA_ARGS__)
  if (!available || !compiler)
    FLAW ("its driver %s", available ? "has no compiler" : "reports it unavailable");
  else if (g_str_has_prefix (language, "OpenCL C 1.0") ||
      g_str_has_prefix (language, "OpenCL C 1.1"))
    FLAW ("its driver has %.12s, and 1.2 is needed%s", language,
        g_str_equal (platform_name, "Clover")
            ? " (use ROCm, or Mesa 23.1 or later with RUSTICL_ENABLE=radeonsi)"
            : "");
  else if (items < CVCL_MIN_GROUP_ITEMS)
    FLAW ("it allows %zu items in a group, and %d are needed", items, CVCL_MIN_GROUP_ITEMS);
  else if (local_memory < CVCL_MIN_LOCAL_MEMORY)
    FLAW ("it has %u bytes of local memory, and %d are needed", (guint) local_memory,
        CVCL_MIN_LOCAL_MEMORY);
#undef FLAW
}

static CvclDevice
describe (cl_platform_id platform, cl_device_id id)
{
  CvclDevice device = { .id = id, .platform = platform };
  cl_bool unified = CL_FALSE;
  cl_device_fp_config doubles = 0;
  cl_uint major = 0, minor = 0;
  gchar platform_name[256] = "";

  QUERY (id, CL_DEVICE_TYPE, device.type);
  QUERY (id, CL_DEVICE_NAME, device.name);
  QUERY (id, CL_DEVICE_MAX_COMPUTE_UNITS, device.compute_units);
  QUERY (id, CL_DEVICE_GLOBAL_MEM_SIZE, device.memory);
  QUERY (id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, device.max_allocation);
  QUERY (id, CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
  QUERY (id, CL_DEVICE_DOUBLE_FP_CONFIG, doubles);
  clGetPlatformInfo (platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL);
  if (g_str_has_prefix (platform_name, "NVIDIA")) {
    QUERY (id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, major);
    QUERY (id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, minor);
  }
  g_strstrip (device.name);
  device.gpu_shapes = (device.type & CL_DEVICE_TYPE_GPU) != 0;
  device.ptx = 10 * major + minor;
  device.unified = unified != CL_FALSE;
  device.has_doubles = doubles != 0;
  device.compute_units = MAX (device.compute_units, 1);
  find_flaw (&device, platform_name);
  return device;
}

static gboolean
is_pocl (cl_platform_id platform)
{
  gchar suffix[64] = "";

  clGetPlatformInfo (platform, CL_PLATFORM_ICD_SUFFIX_KHR, sizeof suffix, suffix, NULL);
  return g_ascii_strcasecmp (suffix, "pocl") == 0;
}

static gchar *
pocl_cache_folder (void)
{
  const gchar *own = g_getenv ("POCL_CACHE_DIR"), *caches = g_getenv ("XDG_CACHE_HOME");
  const gchar *home = g_getenv ("HOME");

  if (own && *own)
    return g_strdup (own);
  if (caches && *caches)
    return g_build_filename (caches, "pocl", "kcache", NULL);
  return home ? g_strconcat (home, "/.cache/pocl/kcache", NULL) : g_strdup ("/tmp/pocl/kcache");
}

/* Returns 0 or an errno. Permissions alone say nothing of a full or read-only file system. */
static gint
try_writing_in (const gchar *folder)
{
  g_autofree gchar *probe = g_build_filename (folder, "cvcl-XXXXXX", NULL);
  gint file =
      g_mkdir_with_parents (folder, 0700) ? -1 : g_mkstemp_full (probe, O_RDWR | O_CLOEXEC, 0600);

  if (file < 0)
    return errno;
  g_unlink (probe);

  gint failure;
  do
    failure = posix_fallocate (file, 0, CACHE_ROOM);
  while (failure == EINTR);
  close (file);
  return failure;
}

/* PoCL makes each kernel a library in its cache, and aborts if it cannot then load it. */
static gboolean
check_pocl_cache (GError **error)
{
  g_autofree gchar *folder = pocl_cache_folder ();
  gint failure = try_writing_in (folder);
  struct statvfs mount;

  if (failure)
    return cvcl_fail (error, NO_DEVICE,
        "PoCL cannot write to its cache folder %s: %s. Set POCL_CACHE_DIR to a writable folder.",
        folder, g_strerror (failure));
  if (statvfs (folder, &mount) == 0 && mount.f_flag & ST_NOEXEC)
    return cvcl_fail (error, NO_DEVICE,
        "PoCL cannot run kernels from its cache folder %s, which is mounted noexec. Set "
        "POCL_CACHE_DIR to a folder that allows programs, or in a systemd unit name this one in "
        "ExecPaths.",
        folder);
  return TRUE;
}

static gboolean
check_cache (GError **error)
{
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint n_platforms = 0;

  clGetPlatformIDs (MAX_PLATFORMS, platforms, &n_platforms);
  for (guint p = 0; p < MIN (n_platforms, MAX_PLATFORMS); p++)
    if (is_pocl (platforms[p]))
      return check_pocl_cache (error);
  return TRUE;
}

gboolean
cvcl_device_check_cache (const CvclDevice *device, GError **error)
{
  return !is_pocl (device->platform) || check_pocl_cache (error);
}

static GArray *
list_devices (void)
{
  /* Drivers initialise on the first of these calls, and PoCL does not guard that. */
  static GMutex lock;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  GArray *devices = g_array_new (FALSE, FALSE, sizeof (CvclDevice));
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint n_platforms = 0;

  (void) locker;
  if (clGetPlatformIDs (MAX_PLATFORMS, platforms, &n_platforms) != CL_SUCCESS)
    return devices;
  for (guint p = 0; p < MIN (n_platforms, MAX_PLATFORMS); p++) {
    cl_device_id ids[MAX_DEVICES];
    cl_uint n_ids = 0;

    if (clGetDeviceIDs (platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &n_ids) != CL_SUCCESS)
      continue;
    for (guint d = 0; d < MIN (n_ids, MAX_DEVICES); d++) {
      CvclDevice device = describe (platforms[p], ids[d]);

      device.platform_number = p;
      device.number = d;
      g_array_append_val (devices, device);
    }
  }
  return devices;
}

static const gchar *
kind_of (const CvclDevice *device)
{
  return device->type & CL_DEVICE_TYPE_GPU ? "gpu" : "cpu";
}

/* Discrete GPUs, then integrated ones, then the rest. */
static gint
by_preference (gconstpointer first, gconstpointer second)
{
  const CvclDevice *a = first, *b = second;

  return (b->gpu_shapes ? 2 - b->unified : 0) - (a->gpu_shapes ? 2 - a->unified : 0);
}

/* The device's exact choice, such as "gpu:1". */
static gchar *
numbered_name (GArray *devices, guint index)
{
  const gchar *kind = kind_of (&g_array_index (devices, CvclDevice, index));
  guint number = 0;

  for (guint i = 0; i < index; i++)
    number += g_str_equal (kind, kind_of (&g_array_index (devices, CvclDevice, i)));
  return g_strdup_printf ("%s:%u", kind, number);
}

static gboolean
fits (GArray *devices, guint index, const gchar *choice)
{
  const CvclDevice *device = &g_array_index (devices, CvclDevice, index);
  g_autofree gchar *numbered = numbered_name (devices, index);
  g_autofree gchar *name = g_ascii_strdown (device->name, -1);

  if (g_str_equal (choice, "gpu") || g_str_equal (choice, "cpu"))
    return g_str_equal (choice, kind_of (device));
  return g_str_equal (choice, "auto") || g_str_equal (choice, numbered) || strstr (name, choice);
}

static gboolean
choose_kernels (CvclDevice *device, GError **error)
{
  const gchar *shape = g_getenv ("GST_CVCL_KERNELS");

  if (!shape || !*shape)
    return TRUE;
  /* The kernels of an older NVIDIA GPU, on a newer one. */
  if (g_str_equal (shape, "ptx75") || g_str_equal (shape, "ptx80")) {
    device->ptx = MIN (device->ptx, g_str_equal (shape, "ptx75") ? 75 : 80);
    return TRUE;
  }
  if (!g_str_equal (shape, "gpu") && !g_str_equal (shape, "cpu"))
    return cvcl_fail (
        error, SETTINGS, "GST_CVCL_KERNELS is \"%s\". Set it to gpu or cpu, or unset it.", shape);
  device->gpu_shapes = g_str_equal (shape, "gpu");
  device->ptx = 0;
  /* A CPU that stands in for a GPU also takes a discrete GPU's path through memory. */
  if (device->gpu_shapes && !(device->type & CL_DEVICE_TYPE_GPU))
    device->unified = FALSE;
  return TRUE;
}

const gchar *
cvcl_device_choice (const gchar *choice)
{
  if (!choice || !*choice)
    choice = g_getenv ("GST_CVCL_DEVICE");
  return choice && *choice ? choice : "auto";
}

static gchar *
list_usable (GArray *devices)
{
  GString *list = g_string_new (NULL);

  for (guint i = 0; i < devices->len; i++) {
    const CvclDevice *device = &g_array_index (devices, CvclDevice, i);
    g_autofree gchar *numbered = numbered_name (devices, i);

    if (!*device->flaw)
      g_string_append_printf (list, "%s%s (%s)", list->len ? ", " : "", numbered, device->name);
  }
  return g_string_free (list, FALSE);
}

/* `flawed` is the first device that fits the choice, if any does. */
static gboolean
explain_absence (GArray *devices, const gchar *choice, const CvclDevice *flawed, GError **error)
{
  g_autofree gchar *usable = list_usable (devices);
  g_autofree gchar *cause = flawed
      ? g_strdup_printf ("%s cannot run cvcl: %s", flawed->name, flawed->flaw)
      : g_strdup_printf ("No OpenCL device fits \"%s\"", choice);

  /* Without its cache, PoCL offers no device. */
  if (((!*usable && (!flawed || g_str_equal (choice, "auto"))) ||
          g_str_has_prefix (choice, "cpu")) &&
      !check_cache (error))
    return FALSE;
  if (*usable)
    return cvcl_fail (error, NO_DEVICE,
        "%s. %s the device property or GST_CVCL_DEVICE to auto or to one of those present: %s.",
        cause, flawed ? "Set" : "Install its driver, or set", usable);
  return cvcl_fail (error, NO_DEVICE,
      "%s. Install your GPU's OpenCL driver, or PoCL to run on the CPU (Debian: pocl-opencl-icd).",
      devices->len > 0 ? cause : "No OpenCL driver with a device was found");
}

gboolean
cvcl_device_find (const gchar *choice, CvclDevice *device, GError **error)
{
  if (!cvcl_check_process (error))
    return FALSE;

  g_autoptr (GArray) devices = list_devices ();
  g_autofree gchar *wanted = g_ascii_strdown (cvcl_device_choice (choice), -1);
  const CvclDevice *flawed = NULL;

  g_array_sort (devices, by_preference);
  for (guint i = 0; i < devices->len; i++) {
    *device = g_array_index (devices, CvclDevice, i);
    if (!fits (devices, i, wanted))
      continue;
    if (!*device->flaw)
      return cvcl_device_check_cache (device, error) && choose_kernels (device, error);
    GST_WARNING ("passing over %s: %s", device->name, device->flaw);
    flawed = flawed ? flawed : &g_array_index (devices, CvclDevice, i);
  }
  return explain_absence (devices, cvcl_device_choice (choice), flawed, error);
}

gboolean
cvcl_device_equal (const CvclDevice *a, const CvclDevice *b)
{
  return a->id == b->id && a->gpu_shapes == b->gpu_shapes && a->ptx == b->ptx;
}
