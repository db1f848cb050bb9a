#include "vision/homography/fit.h"

#include <string.h>

#include "vision/homography/verdict.h"

#define SEED 1
#define MAX_SAMPLES 8192
#define MIN_SAMPLES 64
/* The accepted risk of never drawing a sample of inliers. */
#define MISS_CHANCE 1e-3
/* Links that are sampled and scored, and links that the winner is refined on. */
#define SEARCHED 512
#define REFINED 2048
/* Samples come in turn from all links, the best half, the best quarter, and so on down to this. */
#define SMALLEST_POOL 10

typedef struct {
  CvclMapping mapping;
  gdouble score;
  guint inliers;
} Candidate;

static Candidate
judge (CvclMapping mapping, const CvclLinks *links, gdouble threshold)
{
  Candidate candidate = { mapping, 0, 0 };
  gdouble limit = threshold * threshold;

  if (!cvcl_mapping_is_plausible (&mapping, &links->reference))
    return candidate;
  for (guint i = 0; i < links->count; i++) {
    gdouble error = cvcl_mapping_squared_error (&mapping, links->at[i]);

    if (error <= limit) {
      candidate.score += (limit - error) * (limit - error);
      candidate.inliers++;
    }
  }
  return candidate;
}

/* A mapping through a few noisy points is right only near them, so it first reaches further. */
static Candidate
improve (Candidate rough, GstCvclModel model, const CvclLinks *links, gdouble threshold)
{
  static const gdouble reaches[] = { 3, 2, 1.5, 1 };
  CvclMapping mapping = rough.mapping;

  for (gsize i = 0; i < G_N_ELEMENTS (reaches); i++)
    cvcl_mapping_refine (&mapping, model, links, reaches[i] * threshold);

  Candidate refined = judge (mapping, links, threshold);
  return refined.score > rough.score ? refined : rough;
}

static void
draw_sample (guint64 *state, const CvclLinks *links, guint pool, guint size, CvclLink *sample)
{
  guint drawn[4];

  for (guint n = 0; n < size;) {
    gboolean repeated = FALSE;

    /* Knuth's linear congruential generator. Seeding a GRand takes longer than an easy fit. */
    *state = *state * G_GUINT64_CONSTANT (6364136223846793005) + 1;
    drawn[n] = (*state >> 32) * pool >> 32;
    for (guint i = 0; i < n; i++)
      repeated |= drawn[i] == drawn[n];
    sample[n] = links->at[drawn[n]];
    n += !repeated;
  }
}

static Candidate
search (const CvclLinks *links, GstCvclModel model, gdouble threshold)
{
  guint size = cvcl_model_sample_size (model), pools = g_bit_storage (links->count / SMALLEST_POOL);
  Candidate best = { .score = 0 };
  gdouble best_rough = 0, needed = MAX_SAMPLES;
  guint64 state = SEED;

  for (guint i = 0; i < needed; i++) {
    CvclLink sample[4];
    CvclMapping mapping;

    draw_sample (&state, links, links->count >> i % pools, size, sample);
    if (!cvcl_mapping_through (&mapping, model, sample))
      continue;

    Candidate candidate = judge (mapping, links, threshold);
    if (candidate.score <= best_rough)
      continue;
    best_rough = candidate.score;
    candidate = improve (candidate, model, links, threshold);
    if (candidate.score <= best.score)
      continue;
    best = candidate;

    /* Only the samples from all links are counted on. */
    gdouble clean = pow ((gdouble) best.inliers / (links->count + 1), size);
    needed = CLAMP (pools * log (MISS_CHANCE) / log1p (-clean), MIN_SAMPLES, MAX_SAMPLES);
  }
  return best;
}

gboolean
cvcl_fit (GstCvclPair *pairs, guint n_pairs, gint width, gint height, const CvclFitParams *params,
    gdouble homography[9])
{
  GstCvclModel model = params->model;
  guint fewest = MAX (params->min_inliers, cvcl_model_sample_size (model) + 1);

  if (model == GST_CVCL_MODEL_NONE || n_pairs < fewest)
    return FALSE;

  g_auto (CvclLinks) links = cvcl_links_new (pairs, n_pairs, width, height);
  if (links.count < fewest)
    return FALSE;

  gdouble threshold = params->threshold / links.frame.unit;
  g_auto (CvclLinks) searched = cvcl_links_thin (&links, SEARCHED, SEARCHED / 2);
  Candidate best = search (&searched, model, threshold);
  if (best.inliers == 0)
    return FALSE;

  g_auto (CvclLinks) refined = cvcl_links_thin (&links, REFINED, SEARCHED / 2);
  for (gint step = 0; step < 3; step++)
    cvcl_mapping_refine (&best.mapping, model, &refined, threshold);
  if (!cvcl_mapping_is_plausible (&best.mapping, &links.reference) ||
      !cvcl_mapping_is_supported (&best.mapping, model, &links, threshold, fewest))
    return FALSE;

  CvclMapping mapping = cvcl_mapping_in_pixels (&best.mapping, &links);
  for (GstCvclPair *pair = pairs; pair < pairs + n_pairs; pair++) {
    CvclLink link = { pair->reference_x, pair->reference_y, pair->x, pair->y };

    pair->inlier =
        cvcl_mapping_squared_error (&mapping, link) <= params->threshold * params->threshold;
  }
  memcpy (homography, mapping.h, sizeof mapping.h);
  return TRUE;
}
