#pragma once

#include <glib-object.h>

G_BEGIN_DECLS

/**
 * GstCvclError:
 * @GST_CVCL_ERROR_NO_DEVICE: there is no OpenCL driver, or no device that fits the choice
 * @GST_CVCL_ERROR_NOT_FOUND: a model or reference file is missing
 * @GST_CVCL_ERROR_BAD_FILE: a model or reference file cannot be read or used
 * @GST_CVCL_ERROR_SETTINGS: properties or arguments do not suit each other or the input
 * @GST_CVCL_ERROR_BAD_INPUT: a frame or an array is not what its description says
 * @GST_CVCL_ERROR_LIMIT: the input is past a documented limit
 * @GST_CVCL_ERROR_NO_MEMORY: the device has too little memory
 * @GST_CVCL_ERROR_OPENCL: the driver failed to build or run a kernel
 *
 * The causes of failure. Every message names the cause and, where there is one, the remedy.
 */
typedef enum {
  GST_CVCL_ERROR_NO_DEVICE,
  GST_CVCL_ERROR_NOT_FOUND,
  GST_CVCL_ERROR_BAD_FILE,
  GST_CVCL_ERROR_SETTINGS,
  GST_CVCL_ERROR_BAD_INPUT,
  GST_CVCL_ERROR_LIMIT,
  GST_CVCL_ERROR_NO_MEMORY,
  GST_CVCL_ERROR_OPENCL,
} GstCvclError;

#define GST_CVCL_ERROR (gst_cvcl_error_quark ())
GQuark gst_cvcl_error_quark (void);

G_END_DECLS
