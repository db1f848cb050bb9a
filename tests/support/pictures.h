/* Pictures for tests: grey images to compute with, and frames (GstSample) to push. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Packed 8-bit grey. */
typedef struct {
  gint width, height;
  guint8 *pixels;
} TestImage;

TestImage *test_image_new (gint width, gint height, guint8 value);
TestImage *test_image_noise (gint width, gint height, guint32 seed);
/* A PNG or JPEG file, as grey. */
TestImage *test_image_load (const gchar *path);
/* The public-domain 512x512 portrait in python3-skimage, or at CVCL_PORTRAIT. */
TestImage *test_image_portrait (void);
TestImage *test_image_crop (const TestImage *image, gint x, gint y, gint width, gint height);
/* The picture, cut or repeated to this size. */
TestImage *test_image_tile (const TestImage *image, gint width, gint height);
void test_image_paste (TestImage *image, const TestImage *part, gint x, gint y);
void test_image_free (TestImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TestImage, test_image_free)

const gchar *test_portrait_path (void);

/* A GRAY8 frame with the same bytes; the second has a GstVideoMeta, and junk around the rows. */
GstSample *test_image_to_frame (const TestImage *image);
GstSample *test_image_to_padded_frame (const TestImage *image, gint stride, gsize offset);

/* A PNG or JPEG file as a frame in the given format. */
GstSample *test_frame_load (const gchar *path, GstVideoFormat format);
/* The frame in another format, with that format's usual colorimetry (YUV: limited range). */
GstSample *test_frame_convert (GstSample *frame, GstVideoFormat format);

/* CVCL_VIDEO_FORMATS, as an array of GstVideoFormat. */
GArray *test_formats (void);

G_END_DECLS
