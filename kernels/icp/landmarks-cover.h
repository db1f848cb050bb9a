/* Building and searching the Random Ball Cover (Cayton, 2012) of the fixed landmarks.
 *
 * On a GPU, TEAM items share each search. On a CPU a group has one item. */

#define TEAM (CVCL_GPU ? CVCL_LANDMARK_TEAM : 1)
#define SUMS (TO_PLANES ? CVCL_LANDMARK_PLANE_SUMS : CVCL_LANDMARK_POINT_SUMS)
#include "kernels/icp/iteration.h"

/* A group takes a run of landmarks. All its items make as many rounds, so `i` may pass the end. */
#define FOR_EACH_LANDMARK(i, count) \
  for (int teams = get_global_size (0) / TEAM, rounds = (count + teams - 1) / teams, \
           i = get_group_id (0) * (GROUP / TEAM) * rounds + get_local_id (0) / TEAM; \
       rounds > 0; rounds--, i += GROUP / TEAM)

/* The coordinates of a missing representative. Their squares are finite. */
#define FAR 1e18f

#if CVCL_GPU
#define RUN 4
#define RUNS 2 /* whose loads are under way together */
typedef float4 Floats;
typedef int4 Ints;
#define RUN_INDEX ((int4) (0, 1, 2, 3))
#else
#define RUN 8
#define RUNS 1
typedef float8 Floats;
typedef int8 Ints;
#define RUN_INDEX ((int8) (0, 1, 2, 3, 4, 5, 6, 7))
#endif

typedef struct {
  float axis[6];
} Key;

/* A distance above an index, so that the smallest is the nearest, and the first among equals. */
typedef ulong Found;
#define FOUND_NONE upsample (as_uint (FAR *FAR), 0U)
#define FOUND_INDEX(found) ((int) (uint) (found))
#define FOUND_DISTANCE(found) as_float ((uint) ((found) >> 32))

INLINE Key
make_key (float3 position, float3 color, const CvclLandmarkJob *job)
{
  position *= job->position_scale;
  color *= job->color_scale;

  Key key = { { position.x, position.y, position.z, color.x, color.y, color.z } };
  return key;
}

/* This item's share of the search among entries `begin` to `end` of six axes, `stride` apart. */
INLINE Found
search_share (__global const float *axes, int stride, int begin, int end, Key key)
{
  Floats best = FAR * FAR;
  Ints best_index = 0;

  for (int at = (begin & -RUN) + get_local_id (0) % TEAM * RUN; at < end;)
#pragma unroll
    for (int run = 0; run < RUNS; run++, at += TEAM * RUN) {
      Ints index = at + RUN_INDEX;
      Floats distance = 0;

#pragma unroll
      for (int axis = 0; axis < 6; axis++) {
        Floats difference = *(__global const Floats *) (axes + axis * stride + at) - key.axis[axis];

        distance += difference * difference;
      }

      Ints nearer = (distance < best) & (index >= begin) & (index < end);
      best = nearer ? distance : best;
      best_index = nearer ? index : best_index;
    }

#if CVCL_GPU
  ulong4 four = upsample (as_uint4 (best), as_uint4 (best_index));
#else
  ulong4 four = min (upsample (as_uint4 (best.lo), as_uint4 (best_index.lo)),
      upsample (as_uint4 (best.hi), as_uint4 (best_index.hi)));
#endif
  return min (min (four.x, four.y), min (four.z, four.w));
}

/* The best of the team's shares. Every item of the group calls it, each time with new scratch. */
INLINE Found
best_of_team (Found own, __local Found *scratch)
{
#if CVCL_GPU
  scratch[get_local_id (0)] = own;
  barrier (CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < TEAM; i++)
    own = min (own, scratch[get_local_id (0) / TEAM * TEAM + i]);
#endif
  return own;
}

INLINE Found
find_representative (__global const CvclLandmarkCover *cover, const CvclLandmarkJob *job, Key key,
    bool present, __local Found *scratch)
{
  return best_of_team (search_share (cover->representatives, CVCL_MAX_REPRESENTATIVES, 0,
                           present ? job->grid.cells : 0, key),
      scratch);
}

INLINE float8
landmark_at (__global const float8 *landmarks, const CvclLandmarkJob *job, int i)
{
  return i < job->grid.count ? landmarks[i] : (float8) 0;
}

/* A cell's representative is its centre, or failing that the next landmark that is present.
 * Grid: one item per cell. */
__kernel void
landmarks_choose (__global const float8 *restrict slots, int slot, CvclLandmarkJob job,
    __global CvclLandmarkCover *restrict cover)
{
  __global const float8 *landmarks = slots + slot * job.grid.count;
  CvclLandmarkGrid grid = job.grid;
  int cell = get_global_id (0), band = ((cell + 1) * grid.bands - 1) / grid.cells;

  if (cell >= grid.cells)
    return;

  int first = band * grid.cells / grid.bands, across = (band + 1) * grid.cells / grid.bands - first;
  int left = (cell - first) * grid.columns / across, top = band * grid.rows / grid.bands;
  int width = (cell - first + 1) * grid.columns / across - left;
  int height = (band + 1) * grid.rows / grid.bands - top;
  int centre = (height - 1) / 2 * width + (width - 1) / 2;
  float8 chosen = 0;

  for (int i = 0; i < width * height && chosen.s3 == 0; i++) {
    int at = (centre + i) % (width * height);

    chosen = landmark_at (landmarks, &job, (top + at / width) * grid.columns + left + at % width);
  }

  Key key = make_key (chosen.s012, chosen.s456, &job);
#pragma unroll
  for (int axis = 0; axis < 6; axis++)
    cover->representatives[axis * CVCL_MAX_REPRESENTATIVES + cell] =
        chosen.s3 != 0 ? key.axis[axis] : FAR;
}

/* Grid: any number of groups. */
__kernel
GROUP_SIZE (GROUP, 1) void landmarks_assign (__global const float8 *restrict slots, int slot,
    CvclLandmarkJob job, __global CvclLandmarkCover *cover)
{
  __global const float8 *landmarks = slots + slot * job.grid.count;
  __local Found scratch[GROUP];

  FOR_EACH_LANDMARK (i, job.grid.count)
  {
    float8 landmark = landmark_at (landmarks, &job, i);
    Found owner = find_representative (
        cover, &job, make_key (landmark.s012, landmark.s456, &job), landmark.s3 != 0, scratch);

    if (get_local_id (0) % TEAM == 0 && i < job.grid.count)
      cover->owner[i] = owner < FOUND_NONE ? FOUND_INDEX (owner) : job.grid.cells;
#if CVCL_GPU
    barrier (CLK_LOCAL_MEM_FENCE);
#endif
  }
}

INLINE void
enlist (__global CvclLandmarkCover *cover, int at, float8 landmark, const CvclLandmarkJob *job)
{
  Key key = make_key (landmark.s012, landmark.s456, job);

#pragma unroll
  for (int axis = 0; axis < 6; axis++)
    cover->members[axis * CVCL_MAX_LANDMARKS + at] = key.axis[axis];
}

INLINE int
add_eight (int8 v)
{
  int4 four = v.lo + v.hi;

  return four.x + four.y + four.z + four.w;
}

INLINE float3
member_at (__global const CvclLandmarkCover *cover, int at)
{
  __global const float *x = cover->members + at;

  return (float3) (x[0], x[CVCL_MAX_LANDMARKS], x[2 * CVCL_MAX_LANDMARKS]);
}

/* Sorts the landmarks into their lists, keeping their order.
 * Grid: on a GPU one group per list, in which an item looks through a run of landmarks; on a CPU
 * one item. */
__kernel
GROUP_SIZE (GROUP, 1) void landmarks_sort (__global const float8 *restrict slots, int slot,
    CvclLandmarkJob job, __global CvclLandmarkCover *cover)
{
  __global const float8 *landmarks = slots + slot * job.grid.count;
#if CVCL_GPU
  __local int earlier_in_run[GROUP], members_in_run[GROUP];
  int list = get_group_id (0), item = get_local_id (0);
  int length = (job.grid.count + 8 * GROUP - 1) / (8 * GROUP) * 8;
  int first = item * length, end = min (first + length, job.grid.count);
  int8 earlier = 0, equal = 0;

  for (int i = first; i < end; i += 8) {
    int8 owners = convert_int8 (*(__global const short8 *) (cover->owner + i));
    int8 inside = i + (int8) (0, 1, 2, 3, 4, 5, 6, 7) < end;

    earlier -= inside & (owners < list);
    equal -= inside & (owners == list);
  }

  int members = add_eight (equal), at = 0;
  earlier_in_run[item] = add_eight (earlier);
  members_in_run[item] = members;
  barrier (CLK_LOCAL_MEM_FENCE);

  for (int i = 0; i < GROUP && (members || item == GROUP - 1); i++)
    at += earlier_in_run[i] + (i < item ? members_in_run[i] : 0);
  for (int i = first; members > 0; i++) {
    if (cover->owner[i] == list) {
      enlist (cover, at++, landmarks[i], &job);
      members--;
    }
  }
  if (item == GROUP - 1) {
    cover->list_start[list + 1] = at;
    if (list == 0)
      cover->list_start[0] = 0;
  }
#else
  int next[CVCL_MAX_REPRESENTATIVES + 1];

  for (int list = 0; list <= job.grid.cells; list++)
    next[list] = 0;
  for (int i = 0; i < job.grid.count; i++)
    next[cover->owner[i]]++;
  for (int list = 0, start = 0; list <= job.grid.cells; list++) {
    cover->list_start[list] = start;
    start += next[list];
    next[list] = cover->list_start[list];
  }
  for (int i = 0; i < job.grid.count; i++)
    enlist (cover, next[cover->owner[i]]++, landmarks[i], &job);
#endif
}
