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

/* The launch draws `count` in all. */
INLINE uint
draw_ticket (__global uint *counters, uint count)
{
  uint ticket;

  __asm__ volatile("atom.relaxed.gpu.global.inc.u32 %0, [%1], %2;"
                   : "=r"(ticket)
                   : "l"(counters), "r"(count - 1));
  return ticket;
}

INLINE uint
draw_in_order (__global uint *counters, uint count)
{
  uint group = get_group_id (0);

  if (group < FIRST_GROUPS)
    for (uint start = read_clock (); read_clock () - start < group * CYCLES_APART;)
      continue;
  return draw_ticket (counters, count);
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

/* A bit for each of the first 32 items that a group has seen to be ready for a level. */
typedef struct {
  int level;
  uint items;
} Sight;

/* For a whole warp, of a group that stays. One look at all the items often spares the level's
 * further tiles theirs. */
INLINE bool
is_ready (__local Sight *sight, __global uint *counters, uint n_levels, uint n_items, uint item,
    int level, uint work)
{
  uint lane = get_local_id (0) % 32, items;

  if (level == 0 || item >= 32)
    return level == 0;
  if (sight->level == level && sight->items >> item & 1)
    return true;

  uint done = lane < n_items
      ? acquire (counters_of (counters, n_levels, lane) + (level - 1) * CVCL_RELAY_COUNTER_WORDS)
      : 0;
  __asm__ volatile(
      "{ .reg .pred p; setp.ge.u32 p, %1, %2; vote.sync.ballot.b32 %0, p, 0xffffffff; }"
      : "=r"(items)
      : "r"(done), "r"(work)
      : "memory");
  *sight = (Sight){ level, items };
  return items >> item & 1;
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
