/* Point to plane for the landmark method (Chen and Medioni, 1992).
 *
 * The residual of a pair is n . (m - f), with n the normal at f. A shift t and a small turn w about
 * the pivot change it by n . t + (m x n) . w. */

/* A normal comes from about this many neighbours. */
#define NEIGHBOURS 16
/* The residuals are weighted as samples of Student's t with this many degrees of freedom. */
#define FREEDOM 4.0f
/* A motion has too little evidence if it has no more than normals that vary by so many radians. */
#define NORMAL_NOISE 0.07f

INLINE int
list_of (__global const CvclLandmarkCover *cover, int cells, int member)
{
  int list = 0;

  for (int step = CVCL_MAX_REPRESENTATIVES / 2; step > 0; step /= 2)
    list += list + step < cells && cover->list_start[list + step] <= member ? step : 0;
  return list;
}

/* The direction in which a covariance, given by its columns, is thinnest; 0 if there is none. It is
 * the strongest direction of the adjugate, which squaring brings out. */
INLINE float3
thinnest_direction (float3 x, float3 y, float3 z)
{
  float3 a = cross (y, z), b = cross (z, x), c = cross (x, y);
  float trace = x.x + y.y + z.z;

  if (!(a.x + b.y + c.z > 1e-5f * trace * trace))
    return 0;
  for (int i = 0; i < 5; i++) {
    float unit = 1 / (a.x + b.y + c.z);

    x = a * unit;
    y = b * unit;
    z = c * unit;
    a = x * x.x + y * x.y + z * x.z;
    b = x * y.x + y * y.y + z * y.z;
    c = x * z.x + y * z.y + z * z.z;
  }
  return normalize (a.x >= fmax (b.y, c.z) ? a : b.y >= c.z ? b : c);
}

/* Fits a plane to each member's neighbours in its list. Grid: one item per landmark. */
__kernel void
landmarks_fit_planes (CvclLandmarkJob job, __global CvclLandmarkCover *cover)
{
  int member = get_global_id (0);

  if (member >= cover->list_start[job.grid.cells])
    return;

  int list = list_of (cover, job.grid.cells, member);
  int begin = cover->list_start[list], end = cover->list_start[list + 1];
  float3 here = member_at (cover, member), mean = 0, x = 0, y = 0, z = 0;
  float reach2 = 0, total = 0;

  /* On a surface, the number of points within reach grows as its square. */
  for (int i = begin; i < end; i++) {
    float3 d = member_at (cover, i) - here;

    reach2 += dot (d, d);
  }
  reach2 = reach2 / (end - begin) * NEIGHBOURS / (end - begin);
  for (int i = begin; i < end && reach2 > 0; i++) {
    float3 d = (member_at (cover, i) - here) * rsqrt (reach2);
    float near = 1 / (1 + dot (d, d)), weight = near * near * near * near;

    total += weight;
    mean += weight * d;
    x += weight * d.x * d;
    y += weight * d.y * d;
    z += weight * d.z * d;
  }
  mean *= rsqrt (fmax (total, 1));
  x -= mean.x * mean;
  y -= mean.y * mean;
  z -= mean.z * mean;

  float3 n = thinnest_direction (x, y, z);
  float unit2 = reach2 / (fmax (total, 1) * job.position_scale * job.position_scale);
  vstore4 ((float4) (n, dot (n, x * n.x + y * n.y + z * n.z) * unit2), 0, cover->normals[member]);
}

/* Returns the weight that the pair was given. */
INLINE float
add_plane_pair (float *sums, float3 m, float3 f, float4 normal, float variance, bool weighted)
{
  float residual = dot (normal.xyz, m - f), spread = FREEDOM * variance;
  float weight = weighted && variance > 0 ? spread / (spread + residual * residual) : 1;
  float3 moment = cross (m, normal.xyz);
  float row[7] = { normal.x, normal.y, normal.z, moment.x, moment.y, moment.z, residual };

#pragma unroll
  for (int j = 0; j < 6; j++) {
#pragma unroll
    for (int i = j; i < 7; i++)
      sums[CVCL_LANDMARK_EQUATIONS + i * (i + 1) / 2 + j] += weight * row[i] * row[j];
  }
  sums[CVCL_LANDMARK_RESIDUAL2] += weight * residual * residual;
  sums[CVCL_LANDMARK_THICKNESS2] += weight * normal.w;
  return weight;
}

/* The Gauss-Newton step about the pivot, with the shift in units of `size` while solving. Damping
 * holds the motions that the surface leaves open. For one item. */
INLINE bool
solve_planes (__local CvclIcpState *state, float size, float4 *turn, float3 *shift)
{
  __local const float *sums = state->sums + CVCL_LANDMARK_EQUATIONS;
  float unit = 1 / state->sums[CVCL_LANDMARK_WEIGHT], a[6][6], evidence[6][6], step[6];

#pragma unroll
  for (int i = 0; i < 6; i++) {
    float scale = unit / (i < 3 ? 1 : size);

#pragma unroll
    for (int j = 0; j <= i; j++) {
      float entry = sums[i * (i + 1) / 2 + j] * scale / (j < 3 ? 1 : size);

      a[i][j] = entry + (i == j ? 1e-4f : 0);
      evidence[i][j] = entry - (i == j ? NORMAL_NOISE * NORMAL_NOISE : 0);
    }
    step[i] = -sums[21 + i] * scale / size;
  }
  state->degenerate = !factorize (evidence);
  state->plane_variance = fmax (
      state->sums[CVCL_LANDMARK_RESIDUAL2] * unit * (FREEDOM + 1) / FREEDOM, 1e-10f * size * size);

  bool solvable = factorize (a);
  substitute (a, step);
  *turn = small_turn ((float3) (step[3], step[4], step[5]));
  *shift = (float3) (step[0], step[1], step[2]) * size;
  return solvable;
}
