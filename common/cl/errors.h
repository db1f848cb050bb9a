/* Errors and logging for internal code. */
#pragma once

#include <CL/cl.h>
#include <gst/gst.h>

#include "gstcvclerror.h"

#define GST_CAT_DEFAULT cvcl_debug_category ()
GstDebugCategory *cvcl_debug_category (void);

/* Sets a GST_CVCL_ERROR and returns FALSE, for `return cvcl_fail (...)`. */
#define cvcl_fail(error, code, ...) \
  (g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_##code, __VA_ARGS__), FALSE)

/* Call before using OpenCL. FALSE in a process that was forked from one that had: drivers lose
 * their threads in a fork, and would wait for them for ever. */
gboolean cvcl_check_process (GError **error);

/* TRUE for CL_SUCCESS. Otherwise sets an error "OpenCL failed to <operation>: <CODE>. <remedy>". */
gboolean cvcl_check (cl_int status, GError **error, const gchar *operation, ...)
    G_GNUC_PRINTF (3, 4);
