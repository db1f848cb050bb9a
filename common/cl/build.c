#include "cl/build.h"

#include <glib.h>

/* NVIDIA's binary is PTX text for sm_90, which lacks Hopper's own instructions. Replaces the
 * program by one from the same text, for sm_90a and with the lines that were hidden from the
 * compiler. */
static cl_int
retarget (cl_context context, cl_device_id device, cl_program *program)
{
  size_t size = 0;
  cl_int status = clGetProgramInfo (*program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
  g_autofree gchar *binary = g_malloc0 (size + 1);

  if (status == CL_SUCCESS)
    status = clGetProgramInfo (*program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
  if (status != CL_SUCCESS)
    return status;

  g_autoptr (GString) text = g_string_new (binary);
  if (!strstr (binary, ".target sm_90a"))
    g_string_replace (text, ".target sm_90", ".target sm_90a", 1);
  if (!g_string_replace (text, "//90a", "", 0))
    return CL_INVALID_BINARY;
  size = text->len + 1;
  clReleaseProgram (*program);
  *program = clCreateProgramWithBinary (
      context, 1, &device, &size, (const guchar **) &text->str, NULL, &status);
  return *program ? clBuildProgram (*program, 1, &device, "", NULL, NULL) : status;
}

cl_int
cvcl_build (cl_context context, cl_device_id device, const char *source, const char *options,
    cl_program *program)
{
  cl_int status;

  *program = clCreateProgramWithSource (context, 1, &source, NULL, &status);
  if (status == CL_SUCCESS)
    status = clBuildProgram (*program, 1, &device, options, NULL, NULL);
  if (status == CL_SUCCESS && strstr (options, "-DCVCL_SM90A=1"))
    status = retarget (context, device, program);
  return status;
}
