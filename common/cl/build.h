/* From text to a program, alike in the library and in its helper. */
#pragma once

#include <CL/cl.h>

/* Release *program unless it is NULL, also after a failure. */
cl_int cvcl_build (cl_context context, cl_device_id device, const char *source, const char *options,
    cl_program *program);
