/* A cascade's nodes as kernels/cascade/survivors.cl reads them. */
#pragma once

#include "vision/cascade/tables.h"

/* The four arrays of cl_uint4 that the kernel describes, one after another. */
GArray *cvcl_cascade_pack_nodes (const CvclCascadeModel *model);
