#include "peer/opencv.h"

#include <opencv2/core.hpp>
#include <opencv2/core/ocl.hpp>

gboolean
peer_use_opencl (const gchar *device_name)
{
  if (device_name) {
    g_autofree gchar *choice = g_strconcat (":ALL:", device_name, NULL);

    g_setenv ("OPENCV_OPENCL_DEVICE", choice, TRUE);
  }
  cv::ocl::setUseOpenCL (device_name != nullptr);
  return cv::ocl::useOpenCL ();
}

const gchar *
peer_version (void)
{
  return CV_VERSION;
}

gint
peer_threads (void)
{
  return cv::getNumThreads ();
}
