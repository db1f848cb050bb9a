#include "peer/harris.h"

#include <opencv2/imgproc.hpp>

GArray *
peer_harris_detect (const TestImage *image, PeerHarris settings, gboolean opencl)
{
  const cv::Mat grey (image->height, image->width, CV_8UC1, image->pixels);
  GArray *points = g_array_new (FALSE, FALSE, sizeof (GstCvclPoint));
  std::vector<cv::Point2f> corners;
  std::vector<float> responses;
  cv::UMat uploaded;

  if (opencl)
    grey.copyTo (uploaded);
  cv::goodFeaturesToTrack (opencl ? cv::_InputArray (uploaded) : cv::_InputArray (grey), corners,
      settings.max_corners, settings.quality_level, settings.min_distance, cv::noArray (),
      responses, settings.block_size, 3, true, settings.k);
  if (settings.subpixel && !corners.empty ())
    cv::cornerSubPix (grey, corners, { 5, 5 }, { -1, -1 },
        { cv::TermCriteria::COUNT | cv::TermCriteria::EPS, 20, 0.01 });
  for (size_t i = 0; i < corners.size (); i++) {
    const GstCvclPoint point = { corners[i].x, corners[i].y, float (settings.block_size), -1,
      responses[i] };

    g_array_append_val (points, point);
  }
  return points;
}
