/* The recent paths of things that have ids: tracks, or followed points. */
#pragma once

#include "draw/draw.h"

#define CVCL_MAX_TRAIL 256

/* All zeros is empty. */
typedef struct {
  GHashTable *by_id;
  guint frame;
} CvclTrails;

void cvcl_trails_clear (CvclTrails *self);

/* Starts a frame, and forgets whatever has been absent from the last `length`. */
void cvcl_trails_advance (CvclTrails *self, guint length);
void cvcl_trails_extend (CvclTrails *self, guint id, gfloat x, gfloat y);

/* Draws up to `length` steps of those that are in this frame: each in its track's colour, or all as
 * fine lines. */
void cvcl_draw_track_trails (const CvclPainter *painter, const CvclTrails *trails, guint length);
void cvcl_draw_point_trails (
    const CvclPainter *painter, const CvclTrails *trails, guint length, CvclColour colour);
