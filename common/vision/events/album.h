/* Keeps the best picture of each track until the track ends. Host only; one thread at a time.
 *
 * A box that the frame's edge cuts loses to any that is whole. After that the best is the largest
 * by size times confidence squared. Predicted boxes are not considered. */
#pragma once

#include "vision/track/presence.h"

#define CVCL_TAKEN_CAPS "timestamp/x-cvcl-taken"

typedef struct {
  gdouble margin;
  guint max_megabytes;
} CvclAlbumParams;

typedef struct CvclAlbum CvclAlbum;

CvclAlbum *cvcl_album_new (void);
void cvcl_album_free (CvclAlbum *self);

/* Maps the frame only if it has a better picture of some track, which is kept in `format`. Past the
 * limit on memory, the oldest tracks' pictures are finished early. `now` is in seconds. */
gboolean cvcl_album_observe (CvclAlbum *self, GstBuffer *buffer, const GstVideoInfo *info,
    GstVideoFormat format, gdouble now, const CvclAlbumParams *params, GError **error);

void cvcl_album_end_tracks (CvclAlbum *self);

/* The next finished picture, which carries its object; or NULL. */
GstSample *cvcl_album_pop (CvclAlbum *self);

/* The caps of a picture of this size from such frames. */
GstCaps *cvcl_album_describe (
    const GstVideoInfo *info, GstVideoFormat format, gint width, gint height);
