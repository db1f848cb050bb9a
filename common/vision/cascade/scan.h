/* The three ways to run a cascade over a pyramid. They find the same windows. */
#pragma once

#include "vision/cascade/plan.h"
#include "vision/cascade/tables.h"

/* A pass on the device, after cascade_resize. */
typedef struct {
  CvclMem *canvas, *levels;
  CvclMem *results; /* CascadeCounts, then max_hits CascadePlace */
  guint max_hits;
  guint max_survivors;
} CvclCascadeWork;

typedef struct CvclCascadeScan CvclCascadeScan;
struct CvclCascadeScan {
  /* Both queue their work on the batch. prepare precedes the first run of a pass. */
  void (*prepare) (CvclCascadeScan *self, const CvclCascadePass *pass);
  void (*run) (CvclCascadeScan *self, const CvclCascadeWork *work);
  void (*free) (CvclCascadeScan *self);
};

/* Shaped for GPUs, for the models whose window fits their local memory. */
gboolean cvcl_cascade_fits_tiles (const CvclCascadeModel *model, const CvclDevice *device);
CvclCascadeScan *cvcl_cascade_scan_tiles_new (
    CvclBatch *batch, const CvclCascadeModel *model, GError **error);

/* Adds the programs that such a scan would build, which are generated for the model. */
void cvcl_cascade_list_tile_programs (
    const CvclCascadeModel *model, const CvclDevice *device, CvclPrebuild *list);

/* Shaped for GPUs, for any model: slower than tiles, and quick to compile. */
CvclCascadeScan *cvcl_cascade_scan_strips_new (
    CvclBatch *batch, const CvclCascadeModel *model, GError **error);

/* Shaped for CPUs, for any model. */
CvclCascadeScan *cvcl_cascade_scan_bands_new (
    CvclBatch *batch, const CvclCascadeModel *model, GError **error);
