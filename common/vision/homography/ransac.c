#include "vision/homography/ransac.h"

#include "kernels/homography/shared.h"

extern const char cvcl_source_homography_ransac[];

/* Of RANSAC_TRIES samples each. The first launch tells how many more are needed. */
#define FIRST_GROUPS 8
#define MAX_GROUPS 256
/* A fundamental matrix fits any sample that lies mostly on one plane, so a good score tells less.
 */
#define FIRST_EPIPOLAR_GROUPS 64
/* The accepted risk of never drawing a sample of inliers. */
#define MISS_CHANCE 1e-3
/* The smallest set of best links to sample from, in samples. */
#define SMALLEST_POOL 3
/* The best samples of a launch that are refined. */
#define FINALISTS 4
/* Links that the winner is refined on. */
#define REFINED 2048
/* A step that changes no element by more than this part of the threshold is the last. */
#define SETTLED 0.01
#define MAX_SAMPLE 7

struct CvclRansac {
  CvclBatch *batch;
  CvclProgram *programs[MAX_SAMPLE + 1]; /* by the size of a sample */
  CvclMem *links, *bests;
};

typedef struct {
  CvclMapping mapping;
  gdouble score;
  guint inliers;
} Candidate;

CvclRansac *
cvcl_ransac_new (CvclBatch *batch)
{
  CvclRansac *self = g_new0 (CvclRansac, 1);

  self->batch = batch;
  return self;
}

void
cvcl_ransac_free (CvclRansac *self)
{
  if (!self)
    return;
  for (gint i = 0; i <= MAX_SAMPLE; i++)
    cvcl_program_free (self->programs[i]);
  cvcl_mem_unref (self->links);
  cvcl_mem_unref (self->bests);
  g_free (self);
}

static gboolean
is_acceptable (const CvclMapping *mapping, const CvclQuest *quest, const CvclBox *reference)
{
  gfloat h[9];

  for (gint i = 0; i < 9; i++)
    h[i] = (gfloat) mapping->h[i];
  return quest->any || quest->model == GST_CVCL_MODEL_FUNDAMENTAL ||
      cvcl_is_plausible (h, (gfloat) reference->half_width, (gfloat) reference->half_height);
}

static Candidate
judge (CvclMapping mapping, const CvclQuest *quest, const CvclLinks *links)
{
  Candidate candidate = { mapping, 0, 0 };
  gdouble limit = quest->threshold * quest->threshold;

  if (!is_acceptable (&mapping, quest, &links->reference))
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
improve (Candidate rough, const CvclQuest *quest, const CvclLinks *links)
{
  static const gdouble reaches[] = { 3, 2, 1.5, 1 };
  CvclMapping mapping = rough.mapping;

  for (gsize i = 0; i < G_N_ELEMENTS (reaches); i++)
    cvcl_mapping_refine (&mapping, quest->model, links, reaches[i] * quest->threshold);

  Candidate refined = judge (mapping, quest, links);
  return refined.score > rough.score ? refined : rough;
}

static void
upload_links (CvclRansac *self, const CvclLinks *links)
{
  gfloat (*rows)[RANSAC_LINKS];

  cvcl_batch_reserve (
      self->batch, &self->bests, CVCL_MEM_MIRRORED, MAX_GROUPS * sizeof (CvclHypothesis));
  if (!cvcl_batch_reserve (self->batch, &self->links, CVCL_MEM_MIRRORED, 4 * sizeof *rows))
    return;
  rows = self->links->host;
  for (guint i = 0; i < GST_ROUND_UP_8 (links->count); i++) {
    CvclLink link = i < links->count ? links->at[i] : (CvclLink){ NAN, NAN, NAN, NAN };

    rows[0][i] = link.u;
    rows[1][i] = link.v;
    rows[2][i] = link.x;
    rows[3][i] = link.y;
  }
  cvcl_batch_upload (self->batch, self->links, 4 * sizeof *rows);
}

static gboolean
launch (CvclRansac *self, guint sample_size, CvclRansacPlan plan, guint groups)
{
  CvclBatch *batch = self->batch;
  CvclProgram **program = &self->programs[sample_size];
  gsize group = RANSAC_GROUP (batch->device->gpu_shapes);

  if (!*program && cvcl_batch_ok (batch)) {
    g_autofree gchar *options = g_strdup_printf ("-DSAMPLE=%u", sample_size);

    *program =
        cvcl_program_new (batch->context, cvcl_source_homography_ransac, options, &batch->error);
  }
  cvcl_batch_run (batch, *program, "fit_ransac", CVCL_GRID_1D (groups * group, group),
      CVCL_MEM (self->links), CVCL_VALUE (plan), CVCL_MEM (self->bests));
  cvcl_batch_download (batch, self->bests, groups * sizeof (CvclHypothesis));
  return cvcl_batch_wait (batch);
}

/* Takes the best that is left. Its score is 0 if there is none. */
static Candidate
take_finalist (CvclHypothesis *all, guint count, const CvclQuest *quest, const CvclLinks *links)
{
  CvclHypothesis *best = all;
  CvclMapping mapping = { .reference_scale = quest->reference_scale };

  for (guint i = 1; i < count; i++)
    best = all[i].score > best->score ? &all[i] : best;
  if (best->score == 0)
    return (Candidate){ .score = 0 };
  best->score = 0;
  for (gint i = 0; i < 9; i++)
    mapping.h[i] = best->h[i];
  return judge (mapping, quest, links);
}

static void
keep_best (
    CvclRansac *self, guint groups, const CvclQuest *quest, const CvclLinks *links, Candidate *best)
{
  for (gint i = 0; i < FINALISTS; i++) {
    Candidate candidate = take_finalist (self->bests->host, groups, quest, links);
    /* With nearly all links, there is nothing to reach for and no room for a better answer. */
    gboolean clear = candidate.inliers >= links->count - links->count / 8;

    if (candidate.score > 0 && !clear)
      candidate = improve (candidate, quest, links);
    if (candidate.score > best->score)
      *best = candidate;
    if (clear)
      return;
  }
}

static Candidate
search (CvclRansac *self, const CvclQuest *quest, const CvclLinks *links)
{
  guint size = cvcl_model_sample_size (quest->model);
  guint groups = quest->model == GST_CVCL_MODEL_FUNDAMENTAL ? FIRST_EPIPOLAR_GROUPS : FIRST_GROUPS;
  CvclRansacPlan plan = { links->count, g_bit_storage (links->count / (SMALLEST_POOL * size)), 0,
    (gfloat) (quest->threshold * quest->threshold), (gfloat) quest->reference_scale,
    quest->any ? 0 : (gfloat) links->reference.half_width, (gfloat) links->reference.half_height };
  Candidate best = { .score = 0 };

  upload_links (self, links);
  while (groups > 0 && launch (self, size, plan, groups)) {
    keep_best (self, groups, quest, links, &best);
    if (quest->hasty)
      return 4 * best.inliers > 3 * links->count ? best : (Candidate){ .score = 0 };

    /* Only the samples from all links are counted on. */
    gdouble clean = pow ((gdouble) best.inliers / (links->count + 1), size);
    gdouble needed = best.inliers > 0 ? plan.pools * log (MISS_CHANCE) / log1p (-clean) : INFINITY;
    plan.first += groups;
    groups = (guint) CLAMP (ceil (needed / RANSAC_TRIES), plan.first, MAX_GROUPS) - plan.first;
  }
  return best;
}

gboolean
cvcl_ransac_find (
    CvclRansac *self, const CvclQuest *quest, const CvclLinks *links, CvclMapping *found)
{
  g_auto (CvclLinks) searched = cvcl_links_thin (links, RANSAC_LINKS, RANSAC_LINKS / 2);
  Candidate best = search (self, quest, &searched);

  if (best.inliers == 0 || !cvcl_batch_ok (self->batch))
    return FALSE;

  g_auto (CvclLinks) refined = cvcl_links_thin (links, REFINED, RANSAC_LINKS / 2);
  for (gint step = 0; step < 4; step++)
    if (cvcl_mapping_refine (&best.mapping, quest->model, &refined, quest->threshold) <
        SETTLED * quest->threshold)
      break;
  *found = best.mapping;
  return is_acceptable (found, quest, &links->reference);
}
