#include "cl/errors.h"

#include <unistd.h>

GstDebugCategory *
cvcl_debug_category (void)
{
  static GstDebugCategory *category;

  if (g_once_init_enter (&category)) {
    GstDebugCategory *made = NULL;

    GST_DEBUG_CATEGORY_INIT (made, "cvcl", 0, "Video analysis with OpenCL");
    g_once_init_leave (&category, made);
  }
  return category;
}

/* The library and the plugin each have a copy of this file, so a GType holds the shared answer. */
static pid_t
first_user (void)
{
  static gsize known;

  if (g_once_init_enter (&known)) {
    GQuark key = g_quark_from_string ("cvcl-first-user");

    if (!g_type_get_qdata (GST_TYPE_OBJECT, key))
      g_type_set_qdata (GST_TYPE_OBJECT, key, GINT_TO_POINTER (getpid ()));
    g_once_init_leave (&known, GPOINTER_TO_SIZE (g_type_get_qdata (GST_TYPE_OBJECT, key)));
  }
  return (pid_t) known;
}

gboolean
cvcl_check_process (GError **error)
{
  return first_user () == getpid () ||
      cvcl_fail (error, NO_DEVICE,
          "This process was forked from one that had used OpenCL, which does not work after a "
          "fork. Start it afresh (in Python, with multiprocessing's \"spawn\" method), or fork "
          "before the first use of cvcl.");
}

static const gchar *
status_name (cl_int status)
{
#define NAMED(code) \
  { \
    code, #code \
  }
  static const struct {
    cl_int status;
    const gchar *name;
  } names[] = {
    NAMED (CL_DEVICE_NOT_FOUND),
    NAMED (CL_DEVICE_NOT_AVAILABLE),
    NAMED (CL_COMPILER_NOT_AVAILABLE),
    NAMED (CL_MEM_OBJECT_ALLOCATION_FAILURE),
    NAMED (CL_OUT_OF_RESOURCES),
    NAMED (CL_OUT_OF_HOST_MEMORY),
    NAMED (CL_BUILD_PROGRAM_FAILURE),
    NAMED (CL_MAP_FAILURE),
    NAMED (CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    NAMED (CL_INVALID_VALUE),
    NAMED (CL_INVALID_DEVICE),
    NAMED (CL_INVALID_CONTEXT),
    NAMED (CL_INVALID_COMMAND_QUEUE),
    NAMED (CL_INVALID_MEM_OBJECT),
    NAMED (CL_INVALID_BINARY),
    NAMED (CL_INVALID_BUILD_OPTIONS),
    NAMED (CL_INVALID_PROGRAM_EXECUTABLE),
    NAMED (CL_INVALID_KERNEL_NAME),
    NAMED (CL_INVALID_ARG_INDEX),
    NAMED (CL_INVALID_ARG_VALUE),
    NAMED (CL_INVALID_ARG_SIZE),
    NAMED (CL_INVALID_KERNEL_ARGS),
    NAMED (CL_INVALID_WORK_GROUP_SIZE),
    NAMED (CL_INVALID_WORK_ITEM_SIZE),
    NAMED (CL_INVALID_EVENT),
    NAMED (CL_INVALID_OPERATION),
    NAMED (CL_INVALID_BUFFER_SIZE),
    NAMED (CL_INVALID_GLOBAL_WORK_SIZE),
  };
#undef NAMED

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    if (names[i].status == status)
      return names[i].name;
  return "a driver's own error";
}

gboolean
cvcl_check (cl_int status, GError **error, const gchar *operation, ...)
{
  if (status == CL_SUCCESS)
    return TRUE;

  va_list args;
  va_start (args, operation);
  g_autofree gchar *what = g_strdup_vprintf (operation, args);
  va_end (args);

  gboolean memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
  g_set_error (error, GST_CVCL_ERROR, memory ? GST_CVCL_ERROR_NO_MEMORY : GST_CVCL_ERROR_OPENCL,
      "OpenCL failed to %s: %s (%d). %s", what, status_name (status), status,
      memory ? "Use smaller frames or fewer streams, or choose another device."
             : "Restart the pipeline; if it happens again, update the driver or choose another "
               "device.");
  return FALSE;
}
