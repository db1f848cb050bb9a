/* What the host and every shape of network kernel agree on. */
#ifndef CVCL_NET_TYPES_H
#define CVCL_NET_TYPES_H

typedef enum {
  CVCL_NET_FLOAT,
  CVCL_NET_HALF,
  CVCL_NET_BYTE, /* of pictures; stands for its value times the input's scale */
} CvclNetType;

typedef enum {
  CVCL_NET_IDENTITY,
  CVCL_NET_CLAMP, /* min (max (x, a), b); Relu has a = 0 and b = infinity */
  CVCL_NET_LEAKY, /* x < 0 ? a x : x */
  CVCL_NET_SIGMOID,
  CVCL_NET_SILU, /* x sigmoid (x) */
  CVCL_NET_HARD_SIGMOID, /* clamp (a x + b, 0, 1) */
  CVCL_NET_HARD_SWISH, /* x clamp (a x + b, 0, 1) */
} CvclNetFunction;

typedef struct {
  int function;
  float a, b;
} CvclNetActivation;

typedef enum {
  CVCL_NET_FIRST, /* ignores the second operand */
  CVCL_NET_SUM,
  CVCL_NET_DIFFERENCE,
  CVCL_NET_PRODUCT,
  CVCL_NET_QUOTIENT,
} CvclNetArithmetic;

/* Along one axis, output i reads inputs i * stride - pad + k * dilation, for k below size. */
typedef struct {
  int size, stride, pad, dilation;
} CvclNetWindow;

#endif
