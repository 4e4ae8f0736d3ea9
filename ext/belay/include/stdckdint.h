/* A Ruby built by GCC 14 or later includes this C23 header, which libclang has only from version 18. */
#ifndef BELAY_STDCKDINT_H
#define BELAY_STDCKDINT_H

#define ckd_add(result, a, b) __builtin_add_overflow((a), (b), (result))
#define ckd_sub(result, a, b) __builtin_sub_overflow((a), (b), (result))
#define ckd_mul(result, a, b) __builtin_mul_overflow((a), (b), (result))

#endif
