#include "peer/flow.h"

#include <opencv2/video/tracking.hpp>

struct PeerFlow {
  std::vector<cv::Mat> pyramids[2];
  cv::UMat uploaded[2]; /* the OpenCL path takes no pyramids */
  int newest;
};

PeerFlow *
peer_flow_new (void)
{
  return new PeerFlow ();
}

void
peer_flow_free (PeerFlow *self)
{
  delete self;
}

static std::vector<cv::Point2f>
follow (PeerFlow *self, int from, const std::vector<cv::Point2f> &starts, gboolean opencl)
{
  std::vector<cv::Point2f> ends;
  std::vector<uchar> found;

  if (opencl) {
    cv::UMat device_ends, device_found, errors;

    cv::calcOpticalFlowPyrLK (
        self->uploaded[from], self->uploaded[!from], starts, device_ends, device_found, errors);
    device_ends.reshape (2, 1).copyTo (ends);
    device_found.reshape (1, 1).copyTo (found);
  } else {
    cv::calcOpticalFlowPyrLK (
        self->pyramids[from], self->pyramids[!from], starts, ends, found, cv::noArray ());
  }
  for (size_t i = 0; i < ends.size (); i++)
    if (!found[i])
      ends[i].x = -1000;
  return ends;
}

void
peer_flow_advance (PeerFlow *self, const TestImage *image, GstCvclPoint *points, guint count,
    gdouble max_error, gboolean opencl)
{
  const cv::Mat grey (image->height, image->width, CV_8UC1, image->pixels);
  const int before = self->newest, after = self->newest = !before;
  std::vector<cv::Point2f> starts;

  if (opencl)
    grey.copyTo (self->uploaded[after]);
  else
    cv::buildOpticalFlowPyramid (grey, self->pyramids[after], { 21, 21 }, 3);
  for (guint i = 0; i < count; i++)
    if (points[i].x >= 0)
      starts.emplace_back (points[i].x, points[i].y);
  if (starts.empty () ||
      (opencl ? self->uploaded[before].empty () : self->pyramids[before].empty ()))
    return;

  const std::vector<cv::Point2f> ends = follow (self, before, starts, opencl);
  const std::vector<cv::Point2f> back = max_error > 0 ? follow (self, after, ends, opencl) : starts;
  const cv::Rect2f frame (0, 0, float (image->width - 1), float (image->height - 1));
  for (guint i = 0, at = 0; i < count; i++)
    if (points[i].x >= 0) {
      const bool kept = frame.contains (ends[at]) && cv::norm (back[at] - starts[at]) <= max_error;

      points[i].x = kept ? ends[at].x : -1;
      points[i].y = ends[at++].y;
    }
}
