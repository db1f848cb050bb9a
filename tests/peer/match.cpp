#include "peer/match.h"

#include <opencv2/features2d.hpp>

/* The queries, then the train rows. */
struct PeerMatcher {
  int norm;
  cv::Mat bytes[2], floats[2];
  cv::UMat device_bytes[2], device_floats[2];
};

PeerMatcher *
peer_matcher_new (GBytes *query, GBytes *train, guint length, GstCvclNorm norm)
{
  const int norms[] = { 0, cv::NORM_L1, cv::NORM_L2, cv::NORM_HAMMING };
  PeerMatcher *self = new PeerMatcher ();

  self->norm = norms[norm];
  for (int i = 0; i < 2; i++) {
    gsize size;
    gpointer data = const_cast<gpointer> (g_bytes_get_data (i ? train : query, &size));

    cv::Mat (static_cast<int> (size / length), static_cast<int> (length), CV_8UC1, data)
        .copyTo (self->bytes[i]);
    self->bytes[i].convertTo (self->floats[i], CV_32F);
  }
  return self;
}

void
peer_matcher_free (PeerMatcher *self)
{
  delete self;
}

void
peer_matcher_knn (PeerMatcher *self, gint k, PeerMatchWay way)
{
  const cv::BFMatcher matcher (self->norm);
  std::vector<std::vector<cv::DMatch>> found;

  if (way == PEER_MATCH_BYTES || way == PEER_MATCH_FLOATS) {
    const cv::Mat *rows = way == PEER_MATCH_BYTES ? self->bytes : self->floats;

    matcher.knnMatch (rows[0], rows[1], found, k);
    return;
  }
  for (int i = 0; i < 2; i++)
    if (way == PEER_MATCH_OPENCL_UPLOAD || self->device_floats[i].empty ()) {
      self->bytes[i].copyTo (self->device_bytes[i]);
      self->device_bytes[i].convertTo (self->device_floats[i], CV_32F);
    }
  matcher.knnMatch (self->device_floats[0], self->device_floats[1], found, k);
}
