/* Runs many levels in one launch, where a launch for each would cost more than its work.
 *
 * A work-group claims its tile by ticket, so whatever a tile waits for is in the hands of a group
 * that has started, in whichever order groups start. Each level of each item counts its finished
 * work: a tile reports with a release, and awaits the level before its own with an acquire.
 *
 * The first counter is the ticket's. A launch that ends leaves them all at zero; after one that
 * does not, the host clears them. */
#include "kernels/net/gpu/chunk.h"
#include "kernels/net/gpu/types.h"

/* A look takes a trip to the second cache, so these last some ten seconds. They are counted and not
 * timed, since a launch may be set aside for other programs. */
#ifndef MAX_LOOKS
#define MAX_LOOKS (1 << 25)
#endif

/* Groups start one to a compute unit, round after round. The first of them claim in that order, or
 * a small level's tiles would crowd on a few units, which costs one image a tenth of its speed. */
#define FIRST_GROUPS 528
#define CYCLES_APART 5

INLINE uint
read_clock (void)
{
  uint cycles;

  __asm__ volatile("mov.u32 %0, %%clock;" : "=r"(cycles));
  return cycles;
}

/* A launch of one level waits for nothing, and needs none. */
INLINE uint
draw_ticket (__global uint *counters, uint n_levels)
{
  uint group = get_group_id (0), ticket;

  if (n_levels == 1)
    return group;
  if (group < FIRST_GROUPS)
    for (uint start = read_clock (); read_clock () - start < group * CYCLES_APART;)
      continue;
  __asm__ volatile("atom.relaxed.gpu.global.inc.u32 %0, [%1], %2;"
                   : "=r"(ticket)
                   : "l"(counters), "r"((uint) get_num_groups (0) - 1));
  return ticket;
}

INLINE __global uint *
counters_of (__global uint *counters, uint n_levels, uint item)
{
  return counters + (1 + item * n_levels) * CVCL_RELAY_COUNTER_WORDS;
}

INLINE uint
acquire (const __global uint *counter)
{
  uint done;

  __asm__ volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(done) : "l"(counter) : "memory");
  return done;
}

/* Waits until the level before has done `work`, or else fails the launch. A barrier must follow.
 * An acquire empties the compute unit's cache, so it does not poll until that level has begun to
 * report. From then on it saves the waiter a further trip. */
INLINE void
await_level (const __global uint *counters, int level, uint work)
{
  const __global uint *counter = counters + (level - 1) * CVCL_RELAY_COUNTER_WORDS;
  bool acquires = true;

  if (work == 0)
    return;
#pragma unroll 1
  for (uint looks = 0; looks < MAX_LOOKS; looks++) {
    uint done;

    if (acquires)
      done = acquire (counter);
    else
      __asm__ volatile("ld.relaxed.gpu.global.u32 %0, [%1];"
                       : "=r"(done)
                       : "l"(counter)
                       : "memory");
    if (acquires && done >= work)
      return;
    acquires = done > 0;
  }
  __asm__ volatile("trap;");
}

/* After a barrier. `last_work` is all of the level's if that is the last, else 0. */
INLINE void
report_work (__global uint *counters, int level, uint work, uint last_work)
{
  __global uint *own = counters + level * CVCL_RELAY_COUNTER_WORDS;

  if (!last_work)
    __asm__ volatile("red.release.gpu.global.add.u32 [%0], %1;" : : "l"(own), "r"(work) : "memory");
  else if (level > 0 && atomic_add (own, work) == last_work - work)
#pragma unroll 1
    for (int i = 0; i <= level; i++)
      counters[i * CVCL_RELAY_COUNTER_WORDS] = 0;
}
