#include "peer/cascade.h"

#include <opencv2/objdetect.hpp>

struct PeerCascade {
  std::string path;
  cv::CascadeClassifier classifier;
  /* Loaded on first use: one loaded while OpenCL was off falls back to the CPU. */
  cv::CascadeClassifier on_opencl;
  cv::UMat uploaded;
};

static GArray *
to_array (const std::vector<cv::Rect> &rects)
{
  GArray *boxes = g_array_new (FALSE, FALSE, sizeof (GstVideoRectangle));

  for (const cv::Rect &rect : rects) {
    const GstVideoRectangle box = { rect.x, rect.y, rect.width, rect.height };

    g_array_append_val (boxes, box);
  }
  return boxes;
}

PeerCascade *
peer_cascade_new (const gchar *path)
{
  auto *self = new PeerCascade;

  self->path = path;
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
  std::vector<cv::Rect> found;

  if (opencl && self->on_opencl.empty ())
    self->on_opencl.load (self->path);
  if (opencl)
    grey.copyTo (self->uploaded);
  (opencl ? self->on_opencl : self->classifier)
      .detectMultiScale (opencl ? cv::_InputArray (self->uploaded) : cv::_InputArray (grey), found,
          search.scale_factor, search.min_neighbors, 0, { search.min_size, search.min_size },
          { search.max_size, search.max_size });
  return to_array (found);
}

GArray *
peer_group_rectangles (GArray *boxes, gint min_neighbors)
{
  std::vector<cv::Rect> rects;

  for (guint i = 0; i < boxes->len; i++) {
    const GstVideoRectangle &box = g_array_index (boxes, GstVideoRectangle, i);

    rects.emplace_back (box.x, box.y, box.w, box.h);
  }
  cv::groupRectangles (rects, min_neighbors, 0.2);
  return to_array (rects);
}
