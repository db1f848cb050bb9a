/* The book of the frames that later ones are registered against: which to use, and which to give
 * up for a new one. Their pixels are in a method's slots, from 1 on. */
#pragma once

#include "vision/icp/registration.h"

#define CVCL_MAX_KEYFRAMES 31

/* Where a frame was taken. */
typedef struct {
  CvclMotion pose;
  guint segment;
  guint hops; /* the registrations between it and the segment's first frame; each adds drift */
  gdouble depth; /* of its scene */
} CvclPlace;

typedef struct {
  CvclIcpTarget target;
  CvclPlace place;
  guint64 rests_until;
  guint64 used; /* when last; 0 if this entry is free */
} CvclKeyframe;

typedef struct {
  CvclKeyframe entries[CVCL_MAX_KEYFRAMES];
  guint capacity;
  guint64 clock;
} CvclKeyframes;

/* Forgets all. */
void cvcl_keyframes_reset (CvclKeyframes *self, guint capacity);

/* How much the view changes from the keyframe to this pose: about the radians by which its scene
 * moves or is seen from another side. */
gdouble cvcl_keyframes_distance (const CvclKeyframe *keyframe, const CvclMotion *pose);

/* The best of the place's segment within `reach`, or NULL. */
CvclKeyframe *cvcl_keyframes_choose (CvclKeyframes *self, const CvclPlace *place, gdouble reach);

/* Fills `sorted` with all of them: those of the place's segment first, the nearest first. */
guint cvcl_keyframes_list (CvclKeyframes *self, const CvclPlace *place, CvclKeyframe **sorted);

/* A new entry, which the caller must fill the slot of. Needs a capacity above 0. */
CvclKeyframe *cvcl_keyframes_add (
    CvclKeyframes *self, const CvclIcpView *view, const CvclPlace *place);

void cvcl_keyframes_touch (CvclKeyframes *self, CvclKeyframe *keyframe);

/* It is not chosen for a while. What hides or changes its scene may pass, so it is not given up. */
void cvcl_keyframes_rest (CvclKeyframes *self, CvclKeyframe *keyframe);
