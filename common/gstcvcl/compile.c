/* cvcl-compile PLATFORM DEVICE OPTIONS: builds the program whose text is in CVCL_SOURCE, so that
 * the driver's cache has it. The first two are places in OpenCL's lists. See cl/compilers.h. */
#include <stdlib.h>
#include <unistd.h>

#include "cl/build.h"

#define MAX_LISTED 64

static cl_device_id
find_device (unsigned long platform, unsigned long device)
{
  cl_platform_id platforms[MAX_LISTED] = { 0 };
  cl_device_id devices[MAX_LISTED] = { 0 };

  if (platform >= MAX_LISTED || device >= MAX_LISTED)
    return NULL;
  clGetPlatformIDs (MAX_LISTED, platforms, NULL);
  if (platforms[platform])
    clGetDeviceIDs (platforms[platform], CL_DEVICE_TYPE_ALL, MAX_LISTED, devices, NULL);
  return devices[device];
}

int
main (int argc, char **argv)
{
  closefrom (STDERR_FILENO + 1);

  const char *source = getenv ("CVCL_SOURCE");
  cl_device_id device = argc == 4 && source
      ? find_device (strtoul (argv[1], NULL, 10), strtoul (argv[2], NULL, 10))
      : NULL;
  cl_context context = device ? clCreateContext (NULL, 1, &device, NULL, NULL, NULL) : NULL;
  cl_program program;

  /* Somebody is waiting, and the system cleans up sooner than the driver. */
  _Exit (!context || cvcl_build (context, device, source, argv[3], &program) != CL_SUCCESS);
}
