/* out = x @ W.T for a 4-bit matrix W, with AVX2. frozen.py compiles this file and lays W out for it.
 *
 * As in llama.cpp, each block of 32 inputs is rounded to 8 bits. The sum of 32 products is then at most
 * 32 * 8 * 127 = 32,512, so it fits in 16 bits, and one instruction does 32 multiplications. */
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#define BLOCK 32 /* inputs that share a scale */
#define PANEL 32 /* outputs that are computed together */
#define ROWS 4   /* tokens that are computed together */
#define PAIRS (BLOCK / 2)

typedef struct {
    int32_t pairs[ROWS][PAIRS]; /* two inputs, written twice, because 32 bits are the cheapest to broadcast */
    int32_t start[ROWS];        /* -8 * the sum of the inputs, twice: a weight is stored as its value + 8 */
    float scale[ROWS];
} Block;

static int32_t twice(int value) { return (int32_t)((uint16_t)value * 0x10001u); }

static void round_block(const float *x, Block *block, int row) {
    float largest = 1e-30f;
    for (int i = 0; i < BLOCK; i++) largest = fmaxf(largest, fabsf(x[i]));
    int codes[BLOCK], sum = 0;
    for (int i = 0; i < BLOCK; i++) sum += codes[i] = (int)rintf(x[i] * (127 / largest));
    for (int i = 0; i < PAIRS; i++)
        block->pairs[row][i] = twice((codes[2 * i] & 255) | (codes[2 * i + 1] & 255) << 8);
    block->start[row] = twice(-8 * sum);
    block->scale[row] = largest / 127 / 65536; /* a sum is read from the upper half of 32 bits */
}

/* totals += sums * the two scales. The even 16-bit lanes are 8 outputs, and the odd lanes are the next 8. */
static inline void add_scaled(__m256 *totals, __m256i sums, const float *scales, __m256 scale) {
    __m256 even = _mm256_cvtepi32_ps(_mm256_slli_epi32(sums, 16));
    __m256 odd = _mm256_cvtepi32_ps(_mm256_and_si256(sums, _mm256_set1_epi32(-65536)));
    totals[0] = _mm256_fmadd_ps(even, _mm256_mul_ps(_mm256_loadu_ps(scales), scale), totals[0]);
    totals[1] = _mm256_fmadd_ps(odd, _mm256_mul_ps(_mm256_loadu_ps(scales + 8), scale), totals[1]);
}

static void tile(const Block *x, const __m256i *weights, const float *scales, long blocks, float *out, long stride) {
    __m256 totals[ROWS][4] = {0};
    for (long b = 0; b < blocks; b++, x++, scales += PANEL) {
        __m256i left[ROWS], right[ROWS];
        for (int row = 0; row < ROWS; row++) left[row] = right[row] = _mm256_set1_epi32(x->start[row]);
#pragma GCC unroll 16
        for (int i = 0; i < PAIRS; i++, weights += 2)
            for (int row = 0; row < ROWS; row++) {
                __m256i pair = _mm256_set1_epi32(x->pairs[row][i]);
                left[row] = _mm256_add_epi16(left[row], _mm256_maddubs_epi16(weights[0], pair));
                right[row] = _mm256_add_epi16(right[row], _mm256_maddubs_epi16(weights[1], pair));
                __asm__("" : "+x"(left[row]), "+x"(right[row])); /* or GCC reorders the sums, and spills them */
            }
        for (int row = 0; row < ROWS; row++) {
            add_scaled(totals[row], left[row], scales, _mm256_set1_ps(x->scale[row]));
            add_scaled(totals[row] + 2, right[row], scales + 16, _mm256_set1_ps(x->scale[row]));
        }
    }
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < 4; i++) _mm256_storeu_ps(out + row * stride + 8 * i, totals[row][i]);
}

/* `tokens` is a multiple of ROWS, `inputs` of BLOCK and `outputs` of PANEL. */
void multiply(const float *x, const __m256i_u *codes, const float *scales, float *out,
              long tokens, long inputs, long outputs, long threads) {
    long blocks = inputs / BLOCK;
    Block *rounded = malloc(tokens / ROWS * blocks * sizeof(Block));
    if (tokens && !rounded) abort();
#pragma omp parallel num_threads(threads)
    {
#pragma omp for
        for (long t = 0; t < tokens; t++)
            for (long b = 0; b < blocks; b++)
                round_block(x + t * inputs + b * BLOCK, rounded + t / ROWS * blocks + b, t % ROWS);
        __m256i weights[inputs], low = _mm256_set1_epi8(15);
#pragma omp for
        for (long panel = 0; panel < outputs / PANEL; panel++) {
            for (long i = 0; i < inputs / 2; i++) {
                __m256i both = codes[panel * inputs / 2 + i];
                weights[2 * i] = _mm256_and_si256(both, low);
                weights[2 * i + 1] = _mm256_and_si256(_mm256_srli_epi16(both, 4), low);
            }
            for (long t = 0; t < tokens; t += ROWS)
                tile(rounded + t / ROWS * blocks, weights, scales + panel * blocks * PANEL, blocks,
                     out + t * outputs + panel * PANEL, outputs);
        }
    }
    free(rounded);
}
