#include "peer/sift.h"

#include <opencv2/features2d.hpp>

GstCvclFeatures *
peer_sift_detect (const TestImage *image, PeerSiftParams params)
{
  const cv::Mat grey (image->height, image->width, CV_8UC1, image->pixels);
  std::vector<cv::KeyPoint> found;
  std::vector<GstCvclPoint> points;
  cv::Mat rows;

  cv::SIFT::create (
      0, params.layers, params.contrast_threshold, params.edge_threshold, params.sigma, CV_8U)
      ->detectAndCompute (grey, cv::noArray (), found, rows);
  points.reserve (found.size ());
  for (const cv::KeyPoint &point : found)
    points.push_back ({ point.pt.x, point.pt.y, point.size, point.angle, point.response });

  g_autoptr (GBytes) point_bytes =
      g_bytes_new (points.data (), points.size () * sizeof (GstCvclPoint));
  g_autoptr (GBytes) row_bytes = g_bytes_new (rows.data, rows.total ());
  return gst_cvcl_features_new (
      "opencv", point_bytes, GST_CVCL_DESCRIPTOR_TYPE_UINT8, 128, row_bytes, nullptr);
}

/* As floats, which OpenCV compares faster than bytes. */
static cv::Mat
descriptors_of (GstCvclFeatures *features)
{
  g_autoptr (GBytes) bytes = gst_cvcl_features_get_descriptors (features, nullptr);
  const int length = static_cast<int> (gst_cvcl_features_get_descriptor_length (features));
  cv::Mat rows;

  cv::Mat (static_cast<int> (g_bytes_get_size (bytes) / length), length, CV_8UC1,
      const_cast<void *> (g_bytes_get_data (bytes, nullptr)))
      .convertTo (rows, CV_32F);
  return rows;
}

GArray *
peer_sift_ratio_matches (GstCvclFeatures *query, GstCvclFeatures *train, gdouble ratio)
{
  GArray *matches = g_array_new (FALSE, FALSE, sizeof (gint));
  std::vector<std::vector<cv::DMatch>> nearest;

  cv::BFMatcher (cv::NORM_L2).knnMatch (descriptors_of (query), descriptors_of (train), nearest, 2);
  for (const std::vector<cv::DMatch> &two : nearest) {
    const gint index = two.at (0).distance < ratio * two.at (1).distance ? two[0].trainIdx : -1;

    g_array_append_val (matches, index);
  }
  return matches;
}
