/* One launch is one iteration. Each group starts by adding up the partial sums that all groups left
 * in the launch before, and solves for the step itself. That repeats a little work in every group,
 * but needs no second kernel and no atomics, and the order of the additions is fixed.
 *
 * A GPU group has CVCL_ICP_GPU_GROUP items; a CPU group has one. */
#ifndef CVCL_ICP_ITERATION_H
#define CVCL_ICP_ITERATION_H

#include "kernels/common/device.h"
#include "kernels/icp/types.h"

#define GROUP (CVCL_GPU ? CVCL_ICP_GPU_GROUP : 1)

#define STATE_WORDS ((int) (sizeof (CvclIcpState) / sizeof (int)))
/* Items that share one sum. */
#define SHARES (CVCL_GPU ? GROUP / CVCL_ICP_SUMS : 1)

typedef struct {
  CvclIcpState state;
  float shares[SHARES][CVCL_ICP_SUMS];
#if CVCL_GPU
  float pairs[CVCL_ICP_SUMS][GROUP / 2 + 1];
#endif
} Shared;

INLINE float
add_shares (__local const Shared *shared, int sum)
{
  float total = 0;

  for (int share = 0; share < SHARES; share++)
    total += shared->shares[share][sum];
  return total;
}

/* Loads the state, which is all zeros on turn 0, with the totals of the last iteration. */
INLINE void
iteration_resume (__local Shared *shared, __global const CvclIcpWork *work, int turn)
{
  __global const int *saved = (__global const int *) &work->state[turn & 1];
  __global const float *partial = work->partial_sums[turn & 1];
  int item = get_local_id (0), count = turn ? get_num_groups (0) * CVCL_ICP_SUMS : 0;

  for (int i = item; i < STATE_WORDS; i += GROUP)
    ((__local int *) &shared->state)[i] = turn ? saved[i] : 0;
  for (int i = item; i < SHARES * CVCL_ICP_SUMS; i += GROUP) {
    float total = 0;

#pragma unroll 8
    for (int at = i; at < count; at += SHARES * CVCL_ICP_SUMS)
      total += partial[at];
    shared->shares[i / CVCL_ICP_SUMS][i % CVCL_ICP_SUMS] = total;
  }
  barrier (CLK_LOCAL_MEM_FENCE);
  for (int i = item; i < CVCL_ICP_SUMS && !shared->state.done; i += GROUP)
    shared->state.sums[i] = add_shares (shared, i);
  barrier (CLK_LOCAL_MEM_FENCE);
}

/* Leaves the state, and the group's total of each item's sums, for the next launch. */
INLINE void
iteration_suspend (__local Shared *shared, __global CvclIcpWork *work, int turn, const float *sums)
{
  __global int *saved = (__global int *) &work->state[~turn & 1];
  __global float *partial = work->partial_sums[~turn & 1] + get_group_id (0) * CVCL_ICP_SUMS;
  int item = get_local_id (0);

  for (int i = item; i < STATE_WORDS && get_group_id (0) == 0; i += GROUP)
    saved[i] = ((__local const int *) &shared->state)[i];

#if CVCL_GPU
  if (item >= GROUP / 2) {
#pragma unroll
    for (int i = 0; i < CVCL_ICP_SUMS; i++)
      shared->pairs[i][item - GROUP / 2] = sums[i];
  }
  barrier (CLK_LOCAL_MEM_FENCE);
  if (item < GROUP / 2) {
#pragma unroll
    for (int i = 0; i < CVCL_ICP_SUMS; i++)
      shared->pairs[i][item] += sums[i];
  }
  barrier (CLK_LOCAL_MEM_FENCE);
  if (item < SHARES * CVCL_ICP_SUMS) {
    int share = item / CVCL_ICP_SUMS, sum = item % CVCL_ICP_SUMS;
    float total = 0;

#pragma unroll 8
    for (int i = share; i < GROUP / 2; i += SHARES)
      total += shared->pairs[sum][i];
    shared->shares[share][sum] = total;
  }
  barrier (CLK_LOCAL_MEM_FENCE);
  if (item < CVCL_ICP_SUMS)
    partial[item] = add_shares (shared, item);
#else
  for (int i = 0; i < CVCL_ICP_SUMS; i++)
    partial[i] = sums[i];
#endif
}

#endif
