#include "peer/match.h"

#include <opencv2/features2d.hpp>

struct PeerMatcher {
  int norm;
  cv::Mat query, train;
  cv::UMat uploaded_query, uploaded_train;
};

static cv::Mat
to_matrix (GBytes *bytes, guint length, int type)
{
  gsize size;
  gpointer data = const_cast<gpointer> (g_bytes_get_data (bytes, &size));
  cv::Mat rows;

  cv::Mat (static_cast<int> (size / length), static_cast<int> (length), CV_8UC1, data)
      .convertTo (rows, type);
  return rows;
}

PeerMatcher *
peer_matcher_new (GBytes *query, GBytes *train, guint length, GstCvclNorm norm)
{
  const int norms[] = { 0, cv::NORM_L1, cv::NORM_L2, cv::NORM_HAMMING };
  const int type = norm == GST_CVCL_NORM_HAMMING ? CV_8UC1 : CV_32FC1;

  return new PeerMatcher{ norms[norm], to_matrix (query, length, type),
    to_matrix (train, length, type), cv::UMat (), cv::UMat () };
}

void
peer_matcher_free (PeerMatcher *self)
{
  delete self;
}

void
peer_matcher_knn (PeerMatcher *self, gint k, gboolean opencl)
{
  const cv::BFMatcher matcher (self->norm);
  std::vector<std::vector<cv::DMatch>> found;

  if (!opencl) {
    matcher.knnMatch (self->query, self->train, found, k);
    return;
  }
  if (self->uploaded_query.empty ()) {
    self->query.copyTo (self->uploaded_query);
    self->train.copyTo (self->uploaded_train);
  }
  matcher.knnMatch (self->uploaded_query, self->uploaded_train, found, k);
}
