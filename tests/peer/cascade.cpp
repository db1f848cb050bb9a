#include "peer/cascade.h"

#include <opencv2/objdetect.hpp>

struct PeerCascade {
  cv::CascadeClassifier classifier;
  cv::UMat uploaded;
};

PeerCascade *
peer_cascade_new (const gchar *path)
{
  auto *self = new PeerCascade;

  if (!self->classifier.load (path))
    g_error ("OpenCV cannot load %s", path);
  return self;
}

void
peer_cascade_free (PeerCascade *self)
{
  delete self;
}

GArray *
peer_cascade_detect (PeerCascade *self, const TestImage *image, PeerSearch search, gboolean opencl)
{
  const cv::Mat grey (image->height, image->width, CV_8UC1, image->pixels);
  GArray *boxes = g_array_new (FALSE, FALSE, sizeof (GstVideoRectangle));
  std::vector<cv::Rect> found;

  if (opencl)
    grey.copyTo (self->uploaded);
  self->classifier.detectMultiScale (
      opencl ? cv::_InputArray (self->uploaded) : cv::_InputArray (grey), found,
      search.scale_factor, search.min_neighbors, 0, { search.min_size, search.min_size },
      { search.max_size, search.max_size });
  for (const cv::Rect &rect : found) {
    const GstVideoRectangle box = { rect.x, rect.y, rect.width, rect.height };

    g_array_append_val (boxes, box);
  }
  return boxes;
}
