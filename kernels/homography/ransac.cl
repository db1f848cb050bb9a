/* RANSAC's samples: drawn, solved and scored. The host defines SAMPLE, the links in one.
 *
 * A sample depends only on its number, so every device draws the same. */
#include "kernels/homography/minimal.h"

#if CVCL_GPU
#define LANES 1
#define PARTS (RANSAC_GROUP (1) / RANSAC_TRIES)
typedef float Lanes;
#else
#define LANES 8
#define PARTS 1
typedef float8 Lanes;
#endif

/* A local sample takes each further link as the nearest of this many to its first. */
#define LOCAL_DRAWS 12

/* Below `limit`. Weyl's sequence, through MurmurHash3's finaliser. */
INLINE uint
draw (uint *state, uint limit)
{
  uint bits = *state += 0x9e3779b9;

  bits = (bits ^ bits >> 16) * 0x85ebca6b;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35;
  return (bits >> 16) * limit >> 16;
}

INLINE float4
link_at (__global const float *links, uint i)
{
  return (float4) (links[i], links[RANSAC_LINKS + i], links[2 * RANSAC_LINKS + i],
      links[3 * RANSAC_LINKS + i]);
}

/* Every other sample of a plane is local: the links of one copy among many lie together in the
 * frame. False if a link was drawn twice. */
INLINE bool
draw_sample (__global const float *links, CvclRansacPlan plan, uint number, float4 sample[SAMPLE])
{
  uint state = number * 0x2545f491, pool = plan.count >> number / 2 % plan.pools, drawn[SAMPLE];
  int draws = !EPIPOLAR && number % 2 && pool > 4 * LOCAL_DRAWS ? LOCAL_DRAWS : 1;
  bool distinct = true;

#pragma unroll
  for (int i = 0; i < SAMPLE; i++) {
    float nearest = INFINITY;

    drawn[i] = draw (&state, pool);
    for (int k = 0; i > 0 && draws > 1 && k < draws; k++) {
      uint other = draw (&state, pool);
      float2 apart = link_at (links, other).zw - sample[0].zw;
      float square = apart.x * apart.x + apart.y * apart.y;
      bool nearer = square > 0 && square < nearest;

      drawn[i] = nearer ? other : drawn[i];
      nearest = nearer ? square : nearest;
    }
    sample[i] = link_at (links, drawn[i]);
#pragma unroll
    for (int k = 0; k < i; k++)
      distinct &= drawn[k] != drawn[i];
  }
  return distinct;
}

/* Over every PARTS-th link from `part` on. An exact fit adds 1, and an outlier 0. */
INLINE float
score_of (const float h[9], __global const float *links, CvclRansacPlan plan, int part)
{
  __global const Lanes *at = (__global const Lanes *) links;
  Lanes sum = 0;

#pragma unroll 4
  for (int i = part; i < (plan.count + LANES - 1) / LANES; i += PARTS) {
    Lanes u = at[i], v = at[RANSAC_LINKS / LANES + i];
    Lanes x = at[2 * RANSAC_LINKS / LANES + i], y = at[3 * RANSAC_LINKS / LANES + i];
    Lanes a = h[0] * u + h[1] * v + h[2], b = h[3] * u + h[4] * v + h[5];
    Lanes w = h[6] * u + h[7] * v + h[8];
#if EPIPOLAR
    Lanes c = h[0] * x + h[3] * y + h[6], d = h[1] * x + h[4] * y + h[7], e = a * x + b * y + w;
    Lanes here = a * a + b * b;
    Lanes there = (c * c + d * d) * (1 / (plan.reference_scale * plan.reference_scale));
    Lanes closeness = 1 - e * e / (plan.limit * (here < there ? here : there));
#else
    Lanes dx = a - x * w, dy = b - y * w;
    Lanes closeness = 1 - (dx * dx + dy * dy) / (plan.limit * w * w);
#endif

    sum += closeness > 0 ? closeness * closeness : 0;
  }
#if CVCL_GPU
  return sum;
#else
  float4 four = sum.lo + sum.hi;
  return (four.x + four.y) + (four.z + four.w);
#endif
}

/* Returning the hypothesis would leave an intrinsic that Oclgrind does not know. */
INLINE void
try_sample (
    __global const float *links, CvclRansacPlan plan, uint try, int part, CvclHypothesis *self)
{
  uint number = (plan.first + get_group_id (0)) * RANSAC_TRIES + try;
  float4 sample[SAMPLE];

  if (draw_sample (links, plan, number, sample) && mapping_through (sample, plan, self->h))
    self->score = score_of (self->h, links, plan, part);
}

/* Grid: one group for each RANSAC_TRIES samples. On a GPU, PARTS items share a sample's links. */
__kernel
GROUP_SIZE (RANSAC_GROUP (CVCL_GPU), 1) void fit_ransac (
    __global const float *links, CvclRansacPlan plan, __global CvclHypothesis *bests)
{
#if CVCL_GPU
  __local float scores[PARTS * RANSAC_TRIES];
  int item = get_local_id (0), best = 0;
  CvclHypothesis own = { { 0 }, 0 };

  try_sample (links, plan, item % RANSAC_TRIES, item / RANSAC_TRIES, &own);
  scores[item] = own.score;
  barrier (CLK_LOCAL_MEM_FENCE);
  if (item < RANSAC_TRIES) {
    for (int part = 1; part < PARTS; part++)
      own.score += scores[part * RANSAC_TRIES + item];
    scores[item] = own.score;
  }
  barrier (CLK_LOCAL_MEM_FENCE);
  for (int i = 1; i < RANSAC_TRIES; i++)
    best = scores[i] > scores[best] ? i : best;
  if (item == best)
    bests[get_group_id (0)] = own;
#else
  CvclHypothesis best = { { 0 }, 0 };

  for (uint try = 0; try < RANSAC_TRIES; try++) {
    CvclHypothesis own = { { 0 }, 0 };

    try_sample (links, plan, try, 0, &own);
    if (own.score > best.score)
      best = own;
  }
  bests[get_group_id (0)] = best;
#endif
}
