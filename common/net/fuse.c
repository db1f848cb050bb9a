/* The passes that save launches and trips to memory. Each finds the counts of readers and writers
 * fresh, and keeps true those that it goes on to use. */
#include "net/graph.h"

/* Heads this narrow leave most of any device's vector idle. */
#define MAX_MERGED_CHANNELS 16

typedef struct {
  CvclNetGraph *graph;
  const CvclNetBackend *backend;
  guint first_block; /* the graph's blocks from here on are the passes' own */
} Fuser;

static void
drop_step (CvclNetGraph *graph, CvclNetStep *step)
{
  guint index;

  if (g_ptr_array_find (graph->steps, step, &index))
    g_clear_pointer (&graph->steps->pdata[index], g_free);
}

static gboolean
is_copy (const CvclNetStep *step)
{
  return step && step->kind == CVCL_NET_MAP && step->arithmetic == CVCL_NET_FIRST &&
      step->activation.function == CVCL_NET_IDENTITY;
}

static CvclNetLayer *
last_layer (CvclNetStep *chain)
{
  return &chain->layers[chain->n_layers - 1];
}

/* The step that makes the input of `step`, all of it and for nobody else; or NULL. */
static CvclNetStep *
sole_source (const CvclNetGraph *graph, const CvclNetStep *step)
{
  const CvclNetBuffer *buffer = cvcl_net_buffer (graph, &step->input);

  return buffer->n_readers == 1 && buffer->n_writers == 1 && cvcl_net_is_whole (graph, &step->input)
      ? buffer->writer
      : NULL;
}

/* Likewise, if both are chains and see that input alike. */
static CvclNetStep *
chain_before (const CvclNetGraph *graph, const CvclNetStep *step)
{
  CvclNetStep *source = sole_source (graph, step);

  return source && source->kind == CVCL_NET_CHAIN && step->kind == CVCL_NET_CHAIN &&
          cvcl_net_same_view (&source->output, &step->input)
      ? source
      : NULL;
}

/* `source` writes the buffer of `step` in its stead. */
static void
absorb (CvclNetGraph *graph, CvclNetStep *source, CvclNetStep *step)
{
  source->output.buffer = step->output.buffer;
  cvcl_net_buffer (graph, &step->output)->writer = source;
  drop_step (graph, step);
}

/* s (w * x + b) + t = (s w) * x + (s b + t), for BatchNormalization after a convolution. */
static void
fold_scaling (Fuser *self, CvclNetStep *step)
{
  CvclNetStep *source = chain_before (self->graph, step);
  const CvclNetLayer *scaling = step->layers;

  if (!source || !source->layers->weights || scaling->kind != CVCL_NET_DEPTHWISE ||
      scaling->y.size * scaling->x.size * scaling->y.stride * scaling->x.stride != 1 ||
      !cvcl_net_same_shape (&step->input, &step->output))
    return;

  CvclNetLayer *layer = source->layers;
  gsize count = cvcl_net_layer_n_weights (layer), each = count / layer->out.channels;
  /* A run of these would otherwise copy the weights once for each. */
  guint block = 0;
  gboolean own =
      g_ptr_array_find (self->graph->blocks, layer->weights, &block) && block >= self->first_block;
  gfloat *weights = own ? (gfloat *) layer->weights
                        : cvcl_net_graph_floats (self->graph, count + layer->out.channels);

  for (gint c = 0; c < layer->out.channels; c++) {
    for (gsize i = c * each; i < (c + 1) * each; i++)
      weights[i] = layer->weights[i] * scaling->weights[c];
    weights[count + c] = layer->bias[c] * scaling->weights[c] + scaling->bias[c];
  }
  layer->weights = weights;
  layer->bias = weights + count;
  absorb (self->graph, source, step);
}

/* An activation does not care how its input is viewed, so it passes Transpose and Reshape. */
static void
fold_activation (Fuser *self, CvclNetStep *step)
{
  CvclNetStep *source = sole_source (self->graph, step);

  if (!source || step->kind != CVCL_NET_MAP || step->arithmetic != CVCL_NET_FIRST ||
      is_copy (step) || !cvcl_net_same_layout (&step->input, &step->output))
    return;
  if (source->kind == CVCL_NET_CHAIN) {
    CvclNetLayer *layer = last_layer (source);

    if (layer->n_activated || !(layer->weights || layer->kind == CVCL_NET_ADD))
      return;
    layer->activation = step->activation;
    layer->n_activated = layer->out.channels;
  } else if (source->kind == CVCL_NET_MAP && source->activation.function == CVCL_NET_IDENTITY) {
    source->activation = step->activation;
  } else {
    return;
  }
  absorb (self->graph, source, step);
}

/* Whether `map` is four copies that stack the 2x2 phases of the network's input as channels. If so,
 * part k is the phase with row phases[k] / 2 and column phases[k] % 2 of `picture`. */
static gboolean
find_phases (
    const CvclNetGraph *graph, const CvclNetTensor *map, CvclNetTensor *picture, guint phases[4])
{
  guint found = 0;

  if (cvcl_net_buffer (graph, map)->n_writers != 4 || map->dims[1] % 4 ||
      !cvcl_net_is_whole (graph, map))
    return FALSE;
  for (guint i = 0; i < graph->steps->len && found < 4; i++) {
    const CvclNetStep *copy = graph->steps->pdata[i];
    CvclNetTensor slot = *map;

    if (!is_copy (copy) || copy->output.buffer != map->buffer)
      continue;
    slot.dims[1] /= 4;
    slot.offset += found * slot.dims[1] * slot.strides[1];
    if (!cvcl_net_same_view (&copy->output, &slot) || copy->input.place != CVCL_NET_INPUT)
      return FALSE;
    if (found == 0)
      *picture = copy->input;

    gint64 down = picture->strides[2] / 2, across = picture->strides[3] / 2;
    guint phase = 0;
    while (phase < 4 && copy->input.offset != phase / 2 * down + phase % 2 * across)
      phase++;
    if (phase == 4 || !cvcl_net_same_layout (&copy->input, picture))
      return FALSE;
    phases[found++] = phase;
  }
  if (found < 4 || (1 << phases[0] | 1 << phases[1] | 1 << phases[2] | 1 << phases[3]) != 15)
    return FALSE;

  picture->offset = 0;
  for (guint axis = 2; axis < 4; axis++) {
    if (picture->strides[axis] % (picture->type == CVCL_NET_BYTE ? 8 : 2))
      return FALSE;
    picture->dims[axis] *= 2;
    picture->strides[axis] /= 2;
  }
  return TRUE;
}

/* A k by k convolution of stacked phases (YOLO's Focus) is a 2k by 2k one of the picture. */
static void
unstack_phases (Fuser *self, CvclNetStep *step)
{
  CvclNetLayer *layer = step->layers;
  CvclNetTensor picture;
  guint phases[4];

  if (step->kind != CVCL_NET_CHAIN || layer->kind != CVCL_NET_DENSE ||
      layer->y.dilation * layer->x.dilation != 1 ||
      !find_phases (self->graph, &step->input, &picture, phases))
    return;

  gsize count = cvcl_net_layer_n_weights (layer);
  gsize channels = picture.dims[1], rows = layer->y.size, columns = layer->x.size;
  gfloat *weights = cvcl_net_graph_floats (self->graph, count);
  for (gsize i = 0; i < count; i++) {
    gsize x = i % columns, y = i / columns % rows, plane = i / columns / rows;
    gsize phase = phases[plane / channels % 4];
    gsize to_plane = plane / channels / 4 * channels + plane % channels;

    weights[((to_plane * rows + y) * 2 + phase / 2) * 2 * columns + 2 * x + phase % 2] =
        layer->weights[i];
  }
  layer->weights = weights;
  layer->in = (CvclNetExtent){ picture.dims[1], picture.dims[2], picture.dims[3] };
  layer->y = (CvclNetWindow){ 2 * layer->y.size, 2 * layer->y.stride, 2 * layer->y.pad, 1 };
  layer->x = (CvclNetWindow){ 2 * layer->x.size, 2 * layer->x.stride, 2 * layer->x.pad, 1 };
  step->input = picture;
}

static void
join_chains (Fuser *self, CvclNetStep *step)
{
  CvclNetStep *source = chain_before (self->graph, step);

  if (!source || source->n_layers + step->n_layers > CVCL_NET_MAX_LAYERS ||
      !cvcl_net_backend_takes (self->backend, source))
    return;

  CvclNetStep joined = *source;
  memcpy (joined.layers + joined.n_layers, step->layers, step->n_layers * sizeof *step->layers);
  joined.n_layers += step->n_layers;
  joined.output = step->output;
  if (!cvcl_net_backend_takes (self->backend, &joined))
    return;
  *step = joined;
  drop_step (self->graph, source);
}

/* Takes a buffer as rows of `length`, and lays them `pitch` apart from `offset` of another. */
typedef struct {
  guint from, to;
  gint64 length, pitch, offset;
} Move;

/* Fails if the view steps from the end of one row into the next. */
static gboolean
move_view (const Move *move, CvclNetTensor *view)
{
  gint64 column = view->offset % move->length;

  view->buffer = move->to;
  view->offset = move->offset + view->offset / move->length * move->pitch + column;
  for (guint i = 0; i < view->rank; i++) {
    gint64 across = view->strides[i] % move->length;

    if (view->dims[i] == 1)
      continue;
    column += (view->dims[i] - 1) * across;
    view->strides[i] = view->strides[i] / move->length * move->pitch + across;
  }
  return column < move->length || move->length == move->pitch;
}

/* Tries the move on every view of the buffer, and makes it if told to. */
static gboolean
move_buffer (CvclNetGraph *graph, const Move *move, gboolean really)
{
  for (guint i = 0; i < graph->steps->len + graph->outputs->len; i++) {
    CvclNetStep *step = i < graph->steps->len ? graph->steps->pdata[i] : NULL;
    CvclNetTensor *views[CVCL_NET_MAX_TENSORS];
    guint n = step ? cvcl_net_step_tensors (step, views) : 0;

    if (i >= graph->steps->len)
      views[n++] = &g_array_index (graph->outputs, CvclNetTensor, i - graph->steps->len);
    while (n-- > 0) {
      if (views[n]->buffer != move->from)
        continue;

      CvclNetTensor moved = *views[n];
      if (!move_view (move, &moved) ||
          (step && step->kind == CVCL_NET_CHAIN && moved.strides[1] > views[n]->strides[1] &&
              views[n]->strides[1] == 1))
        return FALSE;
      if (really)
        *views[n] = moved;
    }
  }
  return TRUE;
}

/* The move that would turn `from`, a whole buffer, into the view `to`. */
static gboolean
find_move (CvclNetGraph *graph, const CvclNetTensor *from, const CvclNetTensor *to, Move *move)
{
  gint64 count = cvcl_net_buffer (graph, from)->count;
  CvclNetTensor moved = *from;

  if (from->place != CVCL_NET_SCRATCH || !cvcl_net_is_whole (graph, from))
    return FALSE;
  *move = (Move){ from->buffer, to->buffer, count, count, to->offset };
  for (guint i = 0; i < from->rank; i++)
    if (from->dims[i] > 1 && from->strides[i] != to->strides[i] &&
        from->strides[i] < move->length) {
      move->length = from->strides[i];
      move->pitch = to->strides[i];
    }
  return move_view (move, &moved) && cvcl_net_same_view (&moved, to) &&
      move_buffer (graph, move, FALSE);
}

/* What Concat would copy is written in its place to begin with. */
static void
remove_copy (Fuser *self, CvclNetStep *step)
{
  Move move;

  if (!is_copy (step) || !find_move (self->graph, &step->input, &step->output, &move))
    return;
  drop_step (self->graph, step);
  move_buffer (self->graph, &move, TRUE);
}

/* A copy that must stay can share a launch with the chains around it. */
static void
chain_copy (Fuser *self, CvclNetStep *step)
{
  const CvclNetTensor *x = &step->input;

  if (!is_copy (step) || x->rank != 4 || x->place != CVCL_NET_SCRATCH || x->strides[1] != 1 ||
      step->output.strides[1] != 1)
    return;

  CvclNetExtent extent = { x->dims[1], x->dims[2], x->dims[3] };
  CvclNetStep chain = { CVCL_NET_CHAIN, *x, .output = step->output, .n_layers = 1,
    .layers = {
        { CVCL_NET_REPEAT, extent, extent, { 1, 1, 0, 1 }, { 1, 1, 0, 1 }, .groups = 1 } } };
  if (cvcl_net_backend_takes (self->backend, &chain))
    *step = chain;
}

static gboolean
is_head (const CvclNetStep *step)
{
  if (!step || step->kind != CVCL_NET_CHAIN || step->output.dims[1] >= MAX_MERGED_CHANNELS)
    return FALSE;
  for (guint i = 0; i < step->n_layers; i++)
    if (step->layers[i].kind != (i ? CVCL_NET_DEPTHWISE : CVCL_NET_DENSE))
      return FALSE;
  return TRUE;
}

/* Makes `a` the head with the channels of both, but for its weights and output. */
static gboolean
stack_heads (CvclNetStep *a, const CvclNetStep *b)
{
  for (guint i = 0; i < a->n_layers; i++) {
    CvclNetLayer *p = &a->layers[i];
    const CvclNetLayer *q = &b->layers[i];
    gboolean alike = p->activation.function == q->activation.function &&
        p->activation.a == q->activation.a && p->activation.b == q->activation.b;

    if (memcmp (&p->y, &q->y, sizeof p->y) != 0 || memcmp (&p->x, &q->x, sizeof p->x) != 0 ||
        p->out.height != q->out.height || p->out.width != q->out.width ||
        (q->n_activated && (p->n_activated < p->out.channels || !alike)))
      return FALSE;
    p->n_activated += q->n_activated;
    p->out.channels += q->out.channels;
    if (i > 0)
      p->groups = p->in.channels = p->out.channels;
  }
  a->output.dims[1] += b->output.dims[1];
  return a->output.dims[1] <= MAX_MERGED_CHANNELS;
}

static const gfloat *
append_floats (CvclNetGraph *graph, const gfloat *a, gsize n_a, const gfloat *b, gsize n_b)
{
  gfloat *both = cvcl_net_graph_floats (graph, n_a + n_b);

  memcpy (both, a, n_a * sizeof *a);
  memcpy (both + n_a, b, n_b * sizeof *b);
  return both;
}

static gboolean
merge_pair (Fuser *self, const CvclNetStep *a, const CvclNetStep *b, CvclNetStep *result)
{
  static const CvclNetTensor channels_last = { .rank = 4, .strides = { 4, 1, 3, 2 } };
  CvclNetGraph *graph = self->graph;
  CvclNetStep merged = *a;
  Move moves[2];

  if (!stack_heads (&merged, b) || !cvcl_net_backend_takes (self->backend, &merged) ||
      cvcl_net_count (4, merged.output.dims) < 0)
    return FALSE;
  merged.output =
      cvcl_net_graph_add_tensor (graph, CVCL_NET_SCRATCH, 4, merged.output.dims, &channels_last);
  for (guint i = 0; i < 2; i++) {
    const CvclNetTensor *part = i ? &b->output : &a->output;
    CvclNetTensor slot = merged.output;

    slot.offset = i * a->output.dims[1];
    slot.dims[1] = part->dims[1];
    if (!find_move (graph, part, &slot, &moves[i]))
      return FALSE;
  }

  for (guint i = 0; i < merged.n_layers; i++) {
    const CvclNetLayer *p = &a->layers[i], *q = &b->layers[i];

    merged.layers[i].weights = append_floats (
        graph, p->weights, cvcl_net_layer_n_weights (p), q->weights, cvcl_net_layer_n_weights (q));
    merged.layers[i].bias =
        append_floats (graph, p->bias, p->out.channels, q->bias, q->out.channels);
  }
  move_buffer (graph, &moves[0], TRUE);
  move_buffer (graph, &moves[1], TRUE);
  *result = merged;
  return TRUE;
}

/* Narrow convolutions of one input become one, which then has that input to itself. */
static void
merge_heads (Fuser *self, CvclNetStep *step)
{
  GPtrArray *steps = self->graph->steps;
  guint index;

  if (!is_head (step) || !g_ptr_array_find (steps, step, &index))
    return;
  while (++index < steps->len) {
    CvclNetStep *other = steps->pdata[index];

    if (is_head (other) && other->n_layers == step->n_layers &&
        cvcl_net_same_view (&other->input, &step->input) &&
        (merge_pair (self, step, other, step) || merge_pair (self, other, step, step)))
      drop_step (self->graph, other);
  }
}

void
cvcl_net_fuse (CvclNetGraph *graph, const CvclNetBackend *backend)
{
  static void (*const passes[]) (Fuser *, CvclNetStep *) = { fold_scaling, fold_activation,
    unstack_phases, remove_copy, chain_copy, join_chains, merge_heads, join_chains };
  Fuser self = { graph, backend, graph->blocks->len };

  for (guint pass = 0; pass < G_N_ELEMENTS (passes); pass++) {
    cvcl_net_graph_sweep (graph);
    for (guint i = 0; i < graph->steps->len; i++)
      if (graph->steps->pdata[i])
        passes[pass](&self, graph->steps->pdata[i]);
  }
  cvcl_net_graph_sweep (graph);
}
