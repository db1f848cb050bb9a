/* Vectors at addresses that are aligned only to their elements. On a CPU, vloadN does not do for
 * this: PoCL builds it from pairs, and overlapping loads then stay in pieces.
 *
 *   float8 right = LOAD (__local, float, 8, row + 1); */

#if CVCL_GPU
#define LOAD(space, Element, n, pointer) vload##n (0, pointer)
#else
#define LOAD(space, Element, n, pointer) (*(space const Loose_##Element##n *) (pointer))

typedef uchar8 Loose_uchar8 __attribute__ ((aligned (1)));
typedef uchar16 Loose_uchar16 __attribute__ ((aligned (1)));
typedef short16 Loose_short16 __attribute__ ((aligned (2)));
typedef ushort8 Loose_ushort8 __attribute__ ((aligned (2)));
typedef float8 Loose_float8 __attribute__ ((aligned (4)));
#endif
