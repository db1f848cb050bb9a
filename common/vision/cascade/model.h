/* A trained cascade, read from either of OpenCV's XML formats.
 *
 * A model that loads is safe to run: it holds only finite numbers, every feature lies inside the
 * window, and every walk through a tree goes forward and ends at a leaf. */
#pragma once

#include "cl/errors.h"
#include "kernels/cascade/types.h"

#define CVCL_CASCADE_MAX_FILE_SIZE (32 << 20)
#define CVCL_CASCADE_MAX_WINDOW 256
#define CVCL_CASCADE_MAX_STAGES 1000
#define CVCL_CASCADE_MAX_NODES 100000

typedef struct {
  gint x, y, width, height;
  gfloat weight;
} CvclCascadeRect;

/* Haar: up to three rectangles, the unused ones all zero. LBP: the top left cell of the grid. */
typedef struct {
  CvclCascadeRect rects[3];
  gboolean tilted;
} CvclCascadeFeature;

typedef struct {
  CvclCascadeFeature feature;
  gfloat threshold;
  guint32 subset[CASCADE_SUBSET_WORDS];
  /* Going right, then going left: a later node of the tree, counted from its root; or 0 and a leaf.
   */
  guint child[2];
  gfloat leaf[2];
} CvclCascadeNode;

typedef struct {
  guint first_node, n_nodes;
} CvclCascadeTree;

typedef struct {
  guint first_tree, n_trees;
  gfloat threshold;
} CvclCascadeStage;

typedef struct {
  gint width, height;
  gboolean lbp, has_tilted, has_trees; /* has_trees: some tree is more than a stump */
  GArray *stages, *trees, *nodes;
} CvclCascadeModel;

/* `profile` is a path, or the name of a stock file in the system's data folders. */
CvclCascadeModel *cvcl_cascade_model_load (const gchar *profile, GError **error);
CvclCascadeModel *cvcl_cascade_model_parse (const gchar *text, gsize size, GError **error);
void cvcl_cascade_model_free (CvclCascadeModel *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclCascadeModel, cvcl_cascade_model_free)
