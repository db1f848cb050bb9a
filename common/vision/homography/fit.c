#include "vision/homography/fit.h"

#include "vision/homography/lanes.h"
#include "vision/homography/repetition.h"
#include "vision/homography/verdict.h"

/* If most pairs agree, an even sample of this many settles the fit. */
#define GLANCE 1024
/* In thresholds: a pair this near to a mapping is a poor inlier, and no sign of another. */
#define NEAR_MISS 3

typedef struct {
  CvclRansac *ransac;
  const GstCvclPair *pairs;
  guint n_pairs;
  const CvclFitReference *reference;
  const CvclFitParams *params;
  guint fewest; /* inliers */
} Task;

static gboolean
is_ambiguous (const Task *task, const CvclMapping *homography)
{
  return cvcl_mapping_is_ambiguous (
      homography, task->pairs, task->n_pairs, task->reference, task->params->threshold);
}

/* A flat scene, or a camera that only turns, fits a fundamental matrix with any epipole. So do the
 * mismatches along the rows of a pattern. */
static gboolean
shows_depth (const Task *task, const CvclMapping *epipolar, const CvclLinks *links,
    const CvclLinks *inliers, gdouble threshold)
{
  const CvclQuest quest = { GST_CVCL_MODEL_HOMOGRAPHY, CVCL_OFF_PLANE * threshold, .any = TRUE };
  CvclMapping plane;

  if (!cvcl_ransac_find (task->ransac, &quest, inliers, &plane) ||
      !cvcl_mapping_has_parallax (epipolar, &plane, links, threshold))
    return FALSE;
  plane = cvcl_mapping_in_pixels (&plane, links);
  return !is_ambiguous (task, &plane);
}

/* From `count` of the pairs, evenly spread. */
static gboolean
fit_some (const Task *task, guint count, CvclMapping *found)
{
  const CvclFitReference *reference = task->reference;
  GstCvclModel model = task->params->model;
  gboolean epipolar = model == GST_CVCL_MODEL_FUNDAMENTAL;
  g_auto (CvclLinks) links = cvcl_links_new (task->pairs, task->n_pairs, count, reference->width,
      reference->height, reference->is_picture ? task->params->max_instances : 1);
  CvclQuest quest = { model, task->params->threshold / links.frame.unit,
    .hasty = count < task->n_pairs };
  CvclMapping mapping;

  /* A reference larger than the frame is judged as if it were reduced to the frame's size. */
  if (epipolar)
    quest.reference_scale =
        MIN (links.reference.unit, reference->frame_side / 2.0) / links.frame.unit;
  if (links.count < task->fewest || !cvcl_ransac_find (task->ransac, &quest, &links, &mapping))
    return FALSE;

  g_auto (CvclLinks) inliers = cvcl_mapping_get_inliers (&mapping, &links, quest.threshold);
  if (inliers.count < task->fewest ||
      !cvcl_mapping_is_supported (&mapping, model, &links, &inliers, quest.threshold))
    return FALSE;
  *found = cvcl_mapping_in_pixels (&mapping, &links);
  return !epipolar || shows_depth (task, &mapping, &links, &inliers, quest.threshold);
}

/* Returns how many it marked. */
CVCL_WIDE static guint
mark_inliers (GstCvclPair *pairs, guint n_pairs, CvclMapping mapping, gdouble threshold)
{
  const gdouble *h = mapping.h, limit = threshold * threshold;
  GstCvclPair *pair = pairs, *end = pairs + n_pairs;
  guint count = 0;

  for (; mapping.reference_scale == 0 && end - pair >= CVCL_LANES; pair += CVCL_LANES) {
    CvclLanes u = CVCL_GATHER (pair, reference_x), v = CVCL_GATHER (pair, reference_y);
    CvclLanes w = h[6] * u + h[7] * v + h[8];
    CvclLanes dx = h[0] * u + h[1] * v + h[2] - CVCL_GATHER (pair, x) * w;
    CvclLanes dy = h[3] * u + h[4] * v + h[5] - CVCL_GATHER (pair, y) * w;
    CvclLaneMask near = dx * dx + dy * dy <= limit * (w * w);

#pragma GCC unroll 4
    for (gint i = 0; i < CVCL_LANES; i++)
      count += pair[i].inlier = (gboolean) -near[i];
  }
  for (; pair < end; pair++)
    count += pair->inlier = cvcl_mapping_squared_error (&mapping, cvcl_link_of (pair)) <= limit;
  return count;
}

gboolean
cvcl_fit (CvclRansac *ransac, GstCvclPair *pairs, guint n_pairs, const CvclFitReference *reference,
    const CvclFitParams *params, CvclMapping *found)
{
  const Task task = { ransac, pairs, n_pairs, reference, params,
    MAX (params->min_inliers, cvcl_model_sample_size (params->model) + 1) };

  if (params->model == GST_CVCL_MODEL_NONE || n_pairs < task.fewest ||
      !((n_pairs > 2 * GLANCE && fit_some (&task, GLANCE, found)) ||
          fit_some (&task, n_pairs, found)))
    return FALSE;
  if (2 * mark_inliers (pairs, n_pairs, *found, params->threshold) > n_pairs ||
      params->model == GST_CVCL_MODEL_FUNDAMENTAL || !is_ambiguous (&task, found))
    return TRUE;
  for (guint i = 0; i < n_pairs; i++)
    pairs[i].inlier = FALSE;
  return FALSE;
}

guint
cvcl_fit_keep_others (GstCvclPair *pairs, guint n_pairs, const CvclFitReference *reference,
    const CvclFitParams *params, const CvclMapping *found)
{
  gdouble near = NEAR_MISS * params->threshold;
  /* What lies within a picture's outline is that copy, however much it is bent. */
  gboolean outlined = reference->is_picture && params->model != GST_CVCL_MODEL_FUNDAMENTAL;
  guint kept = 0;

  for (const GstCvclPair *pair = pairs; pair < pairs + n_pairs; pair++)
    if (cvcl_mapping_squared_error (found, cvcl_link_of (pair)) > near * near &&
        !(outlined &&
            cvcl_mapping_covers (found, reference->width, reference->height, pair->x, pair->y)))
      pairs[kept++] = *pair;
  return kept;
}
