/* A convolution as a product of matrices that are never made, on NVIDIA's tensor cores.
 *
 * Every sum starts at its bias and runs through its depth in order, 16 channels at a time, so the
 * tile changes no bit. The host orders each 32 columns of weights so that a lane's sums are eight
 * adjacent channels of a row, which it stores straight from its registers. */
#include "kernels/net/gpu/cores.h"
#include "kernels/net/gpu/product-feed.h"

/* A lane's chunks: how many there can be, and how many lie side by side, 32 columns apart. */
#define MAX_SUMS (WIDE ? 16 : 8)
#define ACROSS (CVCL_SM90A ? 4 : WIDE ? 2 : 1)

typedef struct {
  float8 chunks[MAX_SUMS]; /* across, then 8 rows down, then `next_rows` down */
  int count, row, next_rows, output;
} Sums;

INLINE uint
row_of (const Sums *sums, int chunk)
{
  return sums->row + chunk / ACROSS / 2 * sums->next_rows + chunk / ACROSS % 2 * 8;
}

#if CVCL_SM90A
/* The driver's compiler targets sm_90, which has no wgmma, so these lines pass through it as
 * comments; cvcl_program_new() then takes their marks away. */
#define FOUR(d, i) "+f"(d[i].x), "+f"(d[i].y), "+f"(d[i].z), "+f"(d[i].w)
#define SIXTEEN(d, i) FOUR (d, i), FOUR (d, i + 1), FOUR (d, i + 2), FOUR (d, i + 3)

typedef struct {
  float x, y, z, w;
} Four;
#define AS_FOUR(v) ((Four){ (v).x, (v).y, (v).z, (v).w })

/* Rows of 128 bytes, swizzled as place() does it, 1024 bytes from one eight to the next. */
INLINE ulong
describe (uint address)
{
  return upsample (0x40000040u, 0x10000 | address >> 4);
}

/* The four warps start on 64 rows by 128 columns by 16 channels. */
INLINE void
multiply_rows (Four *d, uint pixels, uint weights)
{
  __asm__ volatile("//90a wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
                   "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,"
                   "%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,"
                   "%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,"
                   "%60,%61,%62,%63}, %64, %65, 1, 1, 1, 0, 0;\n"
                   : SIXTEEN (d, 0), SIXTEEN (d, 4), SIXTEEN (d, 8), SIXTEEN (d, 12)
                   : "l"(describe (pixels)), "l"(describe (weights)));
}

INLINE void
sum_depth (Four *d, const Shape s, const Tile *t, uint base, bool works)
{
  uint stage = 0, spare = (STAGES (s) - 1) * STAGE_BYTES (s);
  Feed feed;

  start_feed (&feed, s, t, base, STAGES (s) - 1);
#pragma unroll 1
  for (int done = 0; done < feed.taps.depth; done += s.chunks) {
    await_stage (STAGES (s) - 2);
    __asm__ volatile("//90a wgmma.fence.sync.aligned;\n");
    UNROLL (k, s.chunks / 2)
      UNROLL (m, s.rows / 64)
        multiply_rows (d + 16 * m, base + stage + m * 64 * ROW_BYTES (s) + 32 * k,
            base + stage + s.rows * ROW_BYTES (s) + 32 * k);
    __asm__ volatile("//90a wgmma.commit_group.sync.aligned;\n");
    refill (&feed, s, t, spare);
    spare = stage;
    stage = stage == (STAGES (s) - 1) * STAGE_BYTES (s) ? 0 : stage + STAGE_BYTES (s);
    __asm__ volatile("//90a wgmma.wait_group.sync.aligned 0;\n");
    UNROLL (i, 2 * MAX_SUMS) /* the sums may not be touched before this */
      __asm__ volatile("" : FOUR (d, i));
  }
}
#else
typedef float4 Four;
#define AS_FOUR(v) (v)

/* A warp's operands for 16 channels. */
typedef struct {
  uint4 pixels[4], weights[2 * ACROSS];
} Operands;

INLINE void
load_operands (Operands *o, const Shape s, uint pixels, uint weights)
{
  UNROLL (m, s.rows / s.warps_down / 16)
    o->pixels[m] = load_chunks (pixels + m * 16 * s.warps_down * ROW_BYTES (s));
  UNROLL (n, 2 * ACROSS)
    o->weights[n] = load_chunks (weights + n * 16 * ROW_BYTES (s));
}

/* Operands are loaded one turn ahead. So a stage is free before its last products start, and one
 * barrier a step both frees it and publishes the next. */
INLINE void
sum_depth (Four *d, const Shape s, const Tile *t, uint base, bool works)
{
  uint lane = get_local_id (0) % 32, warp = (uint) get_local_id (0) / 32, stage = 0;
  uint a = place (s, warp / s.warps_across % s.warps_down * 16 + lane % 16, lane / 16);
  uint b = place (
      s, s.rows + warp % s.warps_across * 32 * ACROSS + lane / 16 * 8 + lane % 8, lane / 8 % 2);
  Operands operands[2];
  Feed feed;

  start_feed (&feed, s, t, base, STAGES (s));
  await_stage (STAGES (s) - 1);
  load_operands (&operands[0], s, base + a, base + b);
#pragma unroll 1
  for (int done = 0; done < feed.taps.depth; done += s.chunks) {
    const uint freed = stage;

    if (works)
      UNROLL (k, s.chunks / 2 - 1) {
        load_operands (&operands[(k + 1) % 2], s, base + stage + (a ^ 32 * (k + 1)),
            base + stage + (b ^ 32 * (k + 1)));
        UNROLL (i, s.rows / s.warps_down / 4 * ACROSS)
          d[i] = multiply (operands[k % 2].pixels[i / (4 * ACROSS)],
              i % 2 ? operands[k % 2].weights[i / 2 % (2 * ACROSS)].hi
                    : operands[k % 2].weights[i / 2 % (2 * ACROSS)].lo,
              d[i]);
      }
    await_stage (STAGES (s) - 2);
    stage = stage == (STAGES (s) - 1) * STAGE_BYTES (s) ? 0 : stage + STAGE_BYTES (s);
    load_operands (&operands[0], s, base + stage + a, base + stage + b);
    UNROLL (i, s.rows / s.warps_down / 4 * ACROSS)
      d[i] = multiply (operands[1].pixels[i / (4 * ACROSS)],
          i % 2 ? operands[1].weights[i / 2 % (2 * ACROSS)].hi
                : operands[1].weights[i / 2 % (2 * ACROSS)].lo,
          d[i]);
    refill (&feed, s, t, freed);
  }
}
#endif

INLINE void
product (const Tile *t, uint base, const Shape s, Sums *sums)
{
  const int sixteens = s.rows / s.warps_down / 16;
  uint lane = get_local_id (0) % 32, warp = (uint) get_local_id (0) / 32;
  bool works = s.warps_down * s.warps_across == 4 || warp < s.warps_down * s.warps_across;
  Four d[2 * MAX_SUMS]; /* as the instructions have them: 16 rows by 8 columns, across and down */

  sums->count = works ? 2 * sixteens * ACROSS : 0;
  sums->row = t->first_row + warp / s.warps_across * 16 + lane / 4;
  sums->next_rows = 16 * s.warps_down;
  sums->output = t->first_output + warp % s.warps_across * 32 * ACROSS + lane % 4 * 8;
  UNROLL (n, ACROSS) {
    float8 bias = ((const __global float8 *) (t->weights +
        t->job->bias))[(t->group * t->job->group_columns + sums->output) / 8u + 4 * n];

    UNROLL (m, sixteens) {
      Four *own = d + 4 * (m * ACROSS + n);

      own[0] = AS_FOUR (bias.s0101), own[1] = AS_FOUR (bias.s2323);
      own[2] = AS_FOUR (bias.s4545), own[3] = AS_FOUR (bias.s6767);
    }
  }
  sum_depth (d, s, t, base, works);
  UNROLL (m, sixteens)
    UNROLL (n, ACROSS) {
      const Four *own = d + 4 * (m * ACROSS + n);

      sums->chunks[2 * m * ACROSS + n] =
          (float8) (own[0].x, own[0].y, own[1].x, own[1].y, own[2].x, own[2].y, own[3].x, own[3].y);
      sums->chunks[(2 * m + 1) * ACROSS + n] =
          (float8) (own[0].z, own[0].w, own[1].z, own[1].w, own[2].z, own[2].w, own[3].z, own[3].w);
    }
}

INLINE __global uint4 *
chunk_address (const Tile *t, int offset, int stride, CvclDivider by_pixels, int pixels, uint row)
{
  uint item = divide (row, by_pixels);

  return (__global uint4 *) t->scratch +
      (item * (t->scratch_words / 4) + UNITS (offset + (row - item * pixels) * stride));
}

INLINE void
finish_quickly (const Tile *t, Sums *sums)
{
  Job *job = t->job;
  const CvclDivider by_pixels = job->by_pixels;
  const int pixels = job->pixels, left = job->outputs - sums->output;
  const int channel = t->group * job->outputs + sums->output;
  const int add = job->add.offset + channel, add_stride = job->add.stride_x;
  const int out = job->out.offset + channel, out_stride = job->out.stride_x;
  const bool adds = job->adds, gated = job->activation.function == CVCL_NET_SILU;
  const Chunk least = pack (job->least);
  Chunk added[MAX_SUMS];

#define IS_WANTED(i) (row_of (sums, i) < t->end_row && (i) % ACROSS * 32 < left)
  if (adds)
    UNROLL (i, MAX_SUMS)
      if (i < sums->count && IS_WANTED (i))
        added[i] =
            chunk_address (t, add, add_stride, by_pixels, pixels, row_of (sums, i))[i % ACROSS * 4];
  UNROLL (i, MAX_SUMS) {
    float8 v = sums->chunks[i];

    if (i % 2 == 0 && i >= sums->count)
      break;
    if (gated)
      v = quick_silu (v);
    if (adds)
      v += unpack (added[i]);
    if (IS_WANTED (i))
      chunk_address (t, out, out_stride, by_pixels, pixels, row_of (sums, i))[i % ACROSS * 4] =
          larger (pack (v), least);
  }
}

INLINE void
finish_sums (const Tile *t, Sums *sums)
{
  if (t->job->quick) {
    finish_quickly (t, sums);
    return;
  }
  /* The sums move down, since an index that varies would put them in memory. */
#pragma unroll 1
  for (int i = 0; i < sums->count; i++) {
    finish_chunk (t, row_of (sums, i), sums->output + i % ACROSS * 32, sums->chunks[0]);
    UNROLL (k, MAX_SUMS - 1)
      sums->chunks[k] = sums->chunks[k + 1];
  }
}
