/* Chooses a chain's tiles, and describes them to the kernel. Large tiles repeat least, but a small
 * map needs small ones, or slices, to keep every compute unit busy. */
#include "net/gpu/tiles.h"

#include <math.h>

/* What any stage costs, and what fetching the weights of one tap for one chunk does. */
#define STAGE_CYCLES 150
#define WEIGHT_CYCLES 4
/* A tile on its own takes this many times its share of a busy compute unit's time. */
#define LONE_SLOWNESS 1.0
/* Bytes of a tile's weights that are fetched along with its input, for tensor cores. More would
 * delay it. Slower arithmetic can afford four times as many. */
#define MAX_FETCHED (16 << 10)

/* Roughly the cycles for which a tile keeps its compute unit busy. */
static gdouble
tile_cost (const Tiler *self)
{
  gdouble cost = 200;

  for (const Stage *stage = self->stages; stage < self->stages + self->n_stages; stage++) {
    gint pixels = (gint) (stage->width * stage->height);
    gint sixteens = CVCL_DIV_UP (pixels, 16), warps = CVCL_DIV_UP (pixels, 32);
    gint rounds = CVCL_DIV_UP (pixels * stage->chunks, 32);
    gdouble chunks = stage->chunks, taps = stage->n_taps;

    cost += STAGE_CYCLES;
    if (stage->kind == CVCL_TILE_DENSE && self->gpu->mma)
      cost += chunks * (sixteens * (4 + 1.5 * taps) + WEIGHT_CYCLES * taps);
    else if (stage->kind == CVCL_TILE_DENSE)
      cost += chunks * warps * (12 + 24 * taps);
    else if (stage->kind == CVCL_TILE_DEPTHWISE_MMA) /* banks clash where 8 pixels span two rows */
      cost += chunks * warps * (stage->width % 8 ? 60 : 40);
    else if (stage->kind != CVCL_TILE_EDGE)
      cost += rounds * (12 + 5 * taps);
  }
  return cost;
}

static gint64
count_tiles (const Tiler *self, Cut cut)
{
  const CvclNetExtent *map = &self->stages[self->n_stages - 1].map;

  return (gint64) CVCL_DIV_UP (map->width, cut.width) * CVCL_DIV_UP (map->height, cut.height) *
      cut.slices;
}

static gint
next_side (gint side)
{
  return side + (side < 8 ? 1 : side < 32 ? 2 : side / 4);
}

static Cut
choose_cut (Tiler *self, guint n_items)
{
  const CvclNetExtent *map = &self->stages[self->n_stages - 1].map;
  gdouble least = INFINITY;
  Cut best = { 1, 1, 1 }, cut;

  for (cut.slices = 1; cut.slices; cut.slices = cvcl_net_tiler_next_slices (self, cut.slices))
    for (cut.height = 1; cut.height < next_side (map->height); cut.height = next_side (cut.height))
      for (cut.width = MIN (MAX (cut.height / 2, 1), map->width);
           cut.width < next_side (map->width) && cvcl_net_tiler_lay_out (self, cut);
           cut.width = next_side (cut.width)) {
        gdouble turns = (gdouble) count_tiles (self, cut) * n_items / self->gpu->compute_units;
        gdouble time = tile_cost (self) * (turns + LONE_SLOWNESS);

        if (time < least) {
          least = time;
          best = cut;
        }
      }
  return best;
}

static guint
divider (gint64 divisor)
{
  return (1u << CVCL_TILE_DIVISION_BITS) / (guint) divisor + 1;
}

static void
describe_tensor (const CvclNetTensor *tensor, CvclTileStage *to)
{
  gint64 strides[4] = { 0, 1, 0, 0 };

  for (guint i = 1; i < 4; i++)
    if (tensor->dims[i] > 1)
      strides[i] = tensor->strides[i];
  to->offset = tensor->offset;
  to->stride_c = strides[1];
  to->stride_y = strides[2];
  to->stride_x = strides[3];
  to->type = tensor->type;
  to->is_input = tensor->place == CVCL_NET_INPUT;
  to->in_chunks = strides[1] == 1 && !to->is_input &&
      (tensor->offset | tensor->dims[1] | strides[2] | strides[3]) % 8 == 0;
}

static void
describe_window (const Tiler *self, const Stage *stage, CvclTileStage *to, guint16 *taps)
{
  const Stage *before = stage - 1;
  gboolean dense = stage->kind == CVCL_TILE_DENSE;
  gint row = before->width * before->pitch, depth = dense ? before->chunks : 1;
  gint units = dense ? CVCL_DIV_UP (stage->chunks, 2) : stage->chunks;

  to->from = before->to;
  to->from_x = stage->x.stride * before->pitch;
  to->from_skip = stage->y.stride * row - to->width * to->from_x;
  to->n_taps = dense ? cvcl_net_gpu_pad_taps (self->gpu, stage->n_taps) : stage->n_taps;
  while (units << to->sharing < CVCL_TILE_WARPS)
    to->sharing++;
  for (gint i = 0; i < stage->n_taps; i++)
    taps[i] = i / depth / stage->x.size * stage->y.dilation * row +
        i / depth % stage->x.size * stage->x.dilation * before->pitch + i % depth;
}

static CvclTileStage
describe_stage (const Tiler *self, const Stage *stage, const CvclNetRecords *records)
{
  const CvclNetLayer *layer = stage->layer < 0 ? NULL : &self->chain->layers[stage->layer];
  CvclTileStage to = { .kind = stage->kind,
    .chunks = stage->chunks,
    .to = stage->to,
    .pitch = stage->pitch,
    .width = stage->width,
    .pixels = stage->width * stage->height,
    .by_width = divider (stage->width),
    .by_chunks = divider (stage->chunks),
    .left = -stage->back_x,
    .top = -stage->back_y,
    .map_width = stage->map.width,
    .map_height = stage->map.height,
    .clears = stage->clears,
    .least = cvcl_net_to_half (stage->least) * 0x10001u,
    .n_activated = stage->map.channels,
    .channels = stage->map.channels,
    .step_chunks = stage->sliced ? stage->chunks : 0,
    .step_x = stage->step_x,
    .step_y = stage->step_y };

  if (!self->gpu->halves)
    memcpy (&to.least, &stage->least, sizeof to.least);
  if (stage->tensor)
    describe_tensor (stage->tensor, &to);
  if (layer && layer->kind == CVCL_NET_REPEAT) {
    to.repeat_x = g_bit_nth_lsf (layer->x.stride, -1);
    to.repeat_y = g_bit_nth_lsf (layer->y.stride, -1);
  }
  if (layer && has_window (stage)) {
    to.weights = records[stage->layer].start;
    to.record = records[stage->layer].length;
  }
  if (layer && stage->activates) {
    to.activation = layer->activation;
    to.n_activated = layer->n_activated;
  }
  return to;
}

static void
list_spans (const CvclNetGpu *gpu, CvclTileJob *job)
{
  guint count = 0, room = (gpu->mma ? 1 : 4) * MAX_FETCHED / 16;

  for (const CvclTileStage *s = job->stages; s < job->stages + job->n_stages; s++) {
    guint length =
        CVCL_DIV_UP (s->chunks, gpu->mma && s->kind == CVCL_TILE_DENSE ? 2 : 1) * s->record;
    CvclTileSpan span = { s->weights, MIN (length, room),
      job->slices > 1 && s->step_chunks ? length : 0 };
    CvclTileSpan *last = &job->spans[MAX (count, 1) - 1];

    if (count > 0 && !span.step && !last->step && span.start == last->start + last->length)
      last->length += span.length;
    else if (span.length > 0 && count < CVCL_TILE_MAX_SPANS)
      job->spans[count++] = span;
    room -= span.length;
  }
}

void
cvcl_net_gpu_make_job (const CvclNetGpu *gpu, const CvclNetStep *chain,
    const CvclNetRecords *records, guint n_items, CvclTileJob *job)
{
  Tiler self;

  cvcl_net_tiler_init (&self, gpu, chain);
  Cut cut = choose_cut (&self, n_items);
  cvcl_net_tiler_lay_out (&self, cut);

  *job = (CvclTileJob){ .n_tiles = count_tiles (&self, cut),
    .columns = CVCL_DIV_UP (chain->output.dims[3], cut.width),
    .slices = cut.slices,
    .n_stages = self.n_stages };
  GST_DEBUG ("level %u, for %u items: %d tiles of %dx%d in %d slices", chain->level, n_items,
      job->n_tiles, cut.width, cut.height, cut.slices);
  for (gint i = 0, n_taps = 0; i < self.n_stages; i++) {
    job->stages[i] = describe_stage (&self, &self.stages[i], records);
    job->stages[i].first_tap = n_taps;
    if (has_window (&self.stages[i]))
      describe_window (&self, &self.stages[i], &job->stages[i], job->taps + n_taps);
    n_taps += job->stages[i].n_taps;
  }
  list_spans (gpu, job);
}
