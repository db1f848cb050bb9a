/* Frames with made-up results, for the elements that consume results. */
#pragma once

#include "support/support.h"

#define BOX(name, left, top, w, h) \
  ((GstCvclObject){ .label = (name), .x = (left), .y = (top), .width = (w), .height = (h) })
#define FACE(left, top, side) BOX ("face", left, top, side, side)

/* The arguments `objects, n_objects` for a list of boxes. */
#define BOXES(...) \
  (const GstCvclObject[]){ __VA_ARGS__ }, \
      sizeof ((const GstCvclObject[]){ __VA_ARGS__ }) / sizeof (GstCvclObject)
#define NO_BOXES NULL, 0

/* GRAY8 frames. Noise is the same every time. */
GstSample *flat_frame (gint width, gint height, guint8 value);
GstSample *noise_frame (gint width, gint height);

/* Sets the rig's caps, and returns a writable buffer that shares the frame's pixels. */
GstBuffer *begin_frame (TestRig *rig, GstSample *frame);

void add_objects (
    GstBuffer *buffer, const gchar *analysed, const GstCvclObject *objects, guint n_objects);
void add_objects_from (GstBuffer *buffer, const gchar *source, const gchar *label,
    const GstCvclObject *objects, guint n_objects);
/* Announces detectors of faces with these sources, as an application would. */
void announce (TestRig *rig, GstSample *frame, gboolean every_frame, ...) G_GNUC_NULL_TERMINATED;
void add_points (GstBuffer *buffer, const gchar *detector, const GstCvclPoint *points, guint n);
/* The reference is 40x20. */
void add_matches (GstBuffer *buffer, const gchar *reference, const gdouble *homography,
    const GstCvclPair *pairs, guint n_pairs);
void add_pose (GstBuffer *buffer, GstCvclPoseStatus status, gdouble x, gdouble z);
/* Some of each kind, within 160x120. */
void add_everything (GstBuffer *buffer);

/* Pushes the frame with one result, or with none if `analysed` is NULL. */
GstBuffer *push_objects (TestRig *rig, GstSample *frame, const gchar *analysed,
    const GstCvclObject *objects, guint n_objects);

/* The objects of all results, as an array of GstCvclObject. */
GArray *objects_of (GstBuffer *buffer);
guint count_regions (GstBuffer *buffer);

/* The pixels of a buffer that has this frame's caps, in packed GRAY8. */
TestImage *grey_of (GstBuffer *buffer, GstSample *frame);
#define PIXEL(image, x, y) ((image)->pixels[(y) * (image)->width + (x)])

/* The bounds of the pixels that differ from the frame's; all zero if none does. */
GstVideoRectangle changed_area (GstBuffer *buffer, GstSample *frame);
gboolean same_bytes (GstBuffer *a, GstBuffer *b);

#define assert_area(area, left, top, width, height) \
  G_STMT_START \
  { \
    GstVideoRectangle got = (area); \
    g_assert_cmpint (got.x, ==, left); \
    g_assert_cmpint (got.y, ==, top); \
    g_assert_cmpint (got.w, ==, width); \
    g_assert_cmpint (got.h, ==, height); \
  } \
  G_STMT_END

/* As a seek does. */
void flush_rig (TestRig *rig);
