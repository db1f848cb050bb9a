/* What the host and the kernel of the robust fits agree on. */
#ifndef CVCL_HOMOGRAPHY_SHARED_H
#define CVCL_HOMOGRAPHY_SHARED_H

/* The most links that are sampled and scored. They come as four rows of this many floats: u, v, x
 * and y. Each is filled up to a multiple of 8 with NaN. */
#define RANSAC_LINKS 512

/* A group tries this many samples, and reports its best. */
#define RANSAC_TRIES 32
#define RANSAC_GROUP(gpu) ((gpu) ? 8 * RANSAC_TRIES : 1)

typedef struct {
  unsigned int count; /* of links */
  unsigned int pools; /* samples come from all links, the best half, and so on to this many sets */
  unsigned int first; /* the number of the first group, which seeds its samples */
  float limit; /* the greatest squared error of an inlier */
  float reference_scale; /* of an epipolar geometry, as in a CvclMapping */
  /* The reference, all of which a mapping must show plausibly; 0 to accept any. */
  float half_width, half_height;
} CvclRansacPlan;

typedef struct {
  float h[9];
  float score; /* 0 if no sample gave a mapping */
} CvclHypothesis;

/* Between the reference's farthest and nearest corner. */
#define MAX_DEPTH_RATIO 50
/* Between the longest and the shortest direction at its centre: a tilt of 84 degrees. */
#define MAX_STRETCH 10.0f

/* Whether a camera could see the whole reference so: in front of it, unmirrored, not edge-on. The
 * reference is centred on 0, and h[8] is 1. */
static inline int
cvcl_is_plausible (const float h[9], float half_width, float half_height)
{
  float tilt = (h[6] < 0 ? -h[6] : h[6]) * half_width + (h[7] < 0 ? -h[7] : h[7]) * half_height;
  /* The derivative at the centre. */
  float a = h[0] - h[2] * h[6], b = h[1] - h[2] * h[7];
  float c = h[3] - h[5] * h[6], d = h[4] - h[5] * h[7];

  return 1 + tilt < MAX_DEPTH_RATIO * (1 - tilt) &&
      a * a + b * b + c * c + d * d < (MAX_STRETCH + 1 / MAX_STRETCH) * (a * d - b * c);
}

#endif
