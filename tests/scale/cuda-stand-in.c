/* The CUDA importer on a machine without CUDA, where every step can also be made to fail. This file
 * stands in for GStreamer's CUDA memory and for NVIDIA's OpenCL; stand-in-library.c for the rest.
 */
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cl/context.h"
#include "frame/cuda-api.h"
#include "frame/map.h"
#include "scale/memory-checks.h"

#define PITCH 512
#define FAILS "CVCL_STAND_IN_FAILS"

static gboolean
fails (const gchar *step)
{
  return g_strcmp0 (g_getenv (FAILS), step) == 0;
}

cl_int
clGetDeviceInfo (cl_device_id device, cl_device_info what, size_t size, void *value, size_t *used)
{
  __typeof__ (clGetDeviceInfo) *driver = dlsym (RTLD_NEXT, "clGetDeviceInfo");

  if (what != CVCL_DEVICE_UUID)
    return driver (device, what, size, value, used);
  memset (value, 0, size);
  return CL_SUCCESS;
}

cl_mem clCreateBufferWithProperties (cl_context context, const cl_ulong *properties,
    cl_mem_flags flags, size_t size, void *host, cl_int *status);

/* The mapping is small, and stays until the test ends. */
cl_mem
clCreateBufferWithProperties (cl_context context, const cl_ulong *properties, cl_mem_flags flags,
    size_t size, void *host, cl_int *status)
{
  *status = CL_INVALID_PROPERTY;
  if (fails (G_STRFUNC) || properties[0] != CVCL_EXTERNAL_MEMORY_FD)
    return NULL;
  host = mmap (NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, (gint) properties[1], 0);
  close ((gint) properties[1]);
  return clCreateBuffer (context, flags | CL_MEM_USE_HOST_PTR, size, host, status);
}

/* Two copies of the pixels. A write on the host reaches the device at the next map there. */
typedef struct {
  CvclCudaMemory parent;
  guint8 *device, *host;
  gboolean host_is_newer;
} Memory;

static GstAllocator *allocator;
static GstObject *cuda_context;
static guint downloads;

static Memory *
memory_new (gsize size)
{
  Memory *self = g_new0 (Memory, 1);

  gst_memory_init (&self->parent.memory, 0, allocator, NULL, size, 0, 0, size);
  self->parent.context = cuda_context;
  self->device = g_malloc0 (2 * size);
  self->host = self->device + size;
  return self;
}

static void
memory_free (GstAllocator *unused, GstMemory *memory)
{
  g_free (((Memory *) memory)->device);
  g_free (memory);
}

static gpointer
memory_map (GstMemory *memory, gsize size, GstMapFlags flags)
{
  Memory *self = (Memory *) memory;

  if (flags & CVCL_MAP_DEVICE) {
    if (self->host_is_newer && fails ("upload"))
      return NULL;
    if (self->host_is_newer)
      memcpy (self->device, self->host, size);
    self->host_is_newer = FALSE;
    return self->device;
  }
  if (!self->host_is_newer)
    memcpy (self->host, self->device, size);
  self->host_is_newer |= (flags & GST_MAP_WRITE) != 0;
  downloads++;
  return self->host;
}

static void
memory_unmap (GstMemory *memory)
{
}

static GstMemory *
memory_copy (GstMemory *memory, gssize offset, gssize size)
{
  Memory *copy = memory_new (memory->size);

  memcpy (copy->device, memory_map (memory, memory->size, CVCL_MAP_DEVICE), memory->size);
  return &copy->parent.memory;
}

static void
allocator_class_init (gpointer klass, gpointer unused)
{
  GST_ALLOCATOR_CLASS (klass)->free = memory_free;
}

static GstBuffer *
upload (GstSample *frame)
{
  GstBuffer *buffer = gst_buffer_new ();
  GstVideoInfo info;
  GstVideoFrame from, to;

  gst_video_info_from_caps (&info, gst_sample_get_caps (frame));
  gsize luma = (gsize) PITCH * info.height;
  gst_buffer_append_memory (buffer, &memory_new (luma * 3 / 2)->parent.memory);
  gst_buffer_add_video_meta_full (buffer, 0, GST_VIDEO_FORMAT_NV12, info.width, info.height, 2,
      (gsize[GST_VIDEO_MAX_PLANES]){ 0, luma }, (gint[GST_VIDEO_MAX_PLANES]){ PITCH, PITCH });
  g_assert_true (gst_video_frame_map (&from, &info, gst_sample_get_buffer (frame), GST_MAP_READ));
  g_assert_true (gst_video_frame_map (&to, &info, buffer, GST_MAP_WRITE | CVCL_MAP_DEVICE));
  gst_video_frame_copy (&to, &from);
  gst_video_frame_unmap (&to);
  gst_video_frame_unmap (&from);
  return buffer;
}

static GstBuffer *
read_back (GstBuffer *buffer)
{
  return gst_buffer_copy_deep (buffer);
}

static const MemoryKind shared = { "memory:CUDAMemory", GST_VIDEO_FORMAT_NV12, NULL, upload,
  read_back, TRUE };

static guint
count_blocks (void)
{
  g_autoptr (GDir) descriptors = g_dir_open ("/proc/self/fd", 0, NULL);
  guint count = 0;

  for (const gchar *name; (name = g_dir_read_name (descriptors));) {
    g_autofree gchar *path = g_build_filename ("/proc/self/fd", name, NULL);
    g_autofree gchar *target = g_file_read_link (path, NULL);

    count += target && strstr (target, "stand-in");
  }
  return count;
}

static void
test_never_on_host (void)
{
  downloads = 0;
  check_results (&shared);
  check_pixels (&shared);
  g_assert_cmpuint (downloads, ==, 0);
  g_assert_cmpuint (count_blocks (), ==, 0);
}

static void
note_warning (GstDebugCategory *category, GstDebugLevel level, const gchar *file,
    const gchar *function, gint line, GObject *object, GstDebugMessage *message, gpointer log)
{
  g_string_append_printf (log, "%s\n", gst_debug_message_get (message));
}

static void
test_falls_back (void)
{
  static const gchar *const causes[][2] = {
    { "same GPU", "They lie on CUDA device 0, which is not" },
    { "cuStreamCreate", "create a stream: CUDA_ERROR_STAND_IN" },
    { "cuMemCreate", "allocate a block" },
    { "cuMemMap", "map a block" },
    { "cuMemExportToShareableHandle", "export a block" },
    { "clCreateBufferWithProperties", "import CUDA memory" },
  };
  g_autoptr (GString) log = g_string_new (NULL);

  gst_debug_remove_log_function (gst_debug_log_default);
  gst_debug_add_log_function (note_warning, log, NULL);
  gst_debug_set_active (TRUE);
  gst_debug_set_threshold_for_name ("cvcl", GST_LEVEL_WARNING);
  for (gsize i = 0; i < G_N_ELEMENTS (causes); i++) {
    g_setenv (FAILS, causes[i][0], TRUE);
    g_string_truncate (log, 0);
    check_pixels (&shared);

    const gchar *said = strstr (log->str, causes[i][1]);
    g_assert_nonnull (said);
    g_assert_null (strstr (said + 1, causes[i][1]));
    g_assert_cmpuint (count_blocks (), ==, 0);
  }
  g_unsetenv (FAILS);
  gst_debug_remove_log_function (note_warning);
}

static void
assert_stops (const gchar *step, const gchar *chain, const gchar *message)
{
  g_autoptr (TestRig) uploader = NULL;
  g_autoptr (TestRig) rig = test_rig_new ("%s", chain);
  g_autoptr (GstSample) frame = memory_test_frame (&shared, 0);
  g_autoptr (GstSample) uploaded = memory_upload (&shared, frame, &uploader);
  g_autoptr (GError) error = NULL;

  g_setenv (FAILS, step, TRUE);
  g_assert_null (test_rig_push (rig, uploaded, &error));
  g_unsetenv (FAILS);
  test_assert_says (error, message);
}

static void
test_failed_transfers (void)
{
  assert_stops ("cuMemcpyDtoDAsync_v2", "cvclfacedetect", "CUDA failed to copy a frame");
  assert_stops ("upload", "cvclredact", "could not be written back");
}

int
main (int argc, char **argv)
{
  /* The stand-in's memory is the host's, which only a CPU reads in place. */
  g_autoptr (GstCvclContext) cpu = NULL;
  g_setenv ("GST_CVCL_DEVICE", "cpu", TRUE);
  g_unsetenv ("GST_CVCL_KERNELS");
  gst_init (&argc, &argv);
  if (!(cpu = gst_cvcl_context_new (NULL, NULL))) {
    g_print ("1..0 # SKIP no OpenCL device is a CPU\n");
    return 0;
  }
  test_init (&argc, &argv);
  for (guint i = 0; i < 2; i++) {
    g_autofree gchar *path = g_test_build_filename (
        G_TEST_BUILT, "scale", i ? "stand-in-driver.so" : "stand-in-gstreamer.so", NULL);

    g_assert_nonnull (dlopen (path, RTLD_NOW));
  }

  allocator = gst_object_ref_sink (g_object_new (
      g_type_register_static_simple (GST_TYPE_ALLOCATOR, "StandInAllocator",
          sizeof (GstAllocatorClass), allocator_class_init, sizeof (GstAllocator), NULL, 0),
      NULL));
  allocator->mem_type = CVCL_CUDA_MEMORY_TYPE;
  allocator->mem_map = memory_map;
  allocator->mem_unmap = memory_unmap;
  allocator->mem_copy = memory_copy;
  GST_OBJECT_FLAG_SET (allocator, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
  cuda_context = GST_OBJECT (cpu);

  g_test_add_func ("/cuda-stand-in/never-on-host", test_never_on_host);
  g_test_add_data_func ("/cuda-stand-in/painting", &shared, check_painting);
  g_test_add_func ("/cuda-stand-in/falls-back", test_falls_back);
  g_test_add_func ("/cuda-stand-in/failed-transfers", test_failed_transfers);
  return g_test_run ();
}
