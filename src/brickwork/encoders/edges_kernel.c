/* The `edges` encoder for one image at a time, so that every map stays in the nearest cache.
 * `_edges` in glyphs.py is the definition. This follows it step by step, and a test holds the two equal. */

#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 28, HALF = 14, FIRST = 8, SECOND = 5, BORDER = 4 * (SIDE - 1) };
enum { FIRST_VALUES = 11 * FIRST * FIRST, VALUES = FIRST_VALUES + 16 * SECOND * SECOND };
enum { WIDE = 32 };

typedef float Row[WIDE];
/* A map that is filtered keeps zeros all round its image. A row's last zero is also left of the next row. */
typedef struct { Row above[2], rows[SIDE], below[2]; } __attribute__((aligned(64))) Map;
typedef struct { Map weights, transposed; } Pool;

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")
#define VECTORISED _Pragma("omp simd")
#if defined(__x86_64__) && defined(__GLIBC__)
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx512f", "fma", "default")))
#define LANES (__builtin_cpu_supports("avx512f") ? 16 : __builtin_cpu_supports("fma") ? 8 : 4)
#else
#define FOR_EACH_PROCESSOR
#define LANES 4
#endif

INLINE float larger(float one, float other) { return one > other ? one : other; }
INLINE float relu(float value) { return larger(value, 0); }
INLINE float cube(float value) { return value * value * value; }
INLINE float *values_of(Map *map) { return (float *)map + 2 * WIDE; }

/* The top left `rows` × `columns` of left · right, rounded up to blocks of eight sums that stay in registers. */
#define DEFINE_MULTIPLY(name, lanes) \
    INLINE void name(Map *product, const Map *left, const Map *right, int rows, int inner, int columns) { \
        typedef float Vector __attribute__((vector_size(4 * lanes), may_alias)); \
        const int across = ((columns > 16 ? 32 : columns > 8 ? 16 : 8) + lanes - 1) / lanes, down = 8 / across; \
        for (int top = 0; top < rows; top += down) { \
            Vector sums[8] = {{0}}; \
            for (int k = 0; k < inner; k++) \
                UNROLLED for (int s = 0; s < 8; s++) \
                    sums[s] += left->rows[top + s / across][k] * ((const Vector *)right->rows[k])[s % across]; \
            UNROLLED for (int s = 0; s < 8; s++) ((Vector *)product->rows[top + s / across])[s % across] = sums[s]; \
        } \
    }
DEFINE_MULTIPLY(multiply_by_4, 4)
DEFINE_MULTIPLY(multiply_by_8, 8)
DEFINE_MULTIPLY(multiply_by_16, 16)

/* A vector wider than the processor's own would be ten times slower. */
INLINE void multiply(Map *product, const Map *left, const Map *right, int rows, int inner, int columns) {
    if (LANES == 16) multiply_by_16(product, left, right, rows, inner, columns);
    else if (LANES == 8) multiply_by_8(product, left, right, rows, inner, columns);
    else multiply_by_4(product, left, right, rows, inner, columns);
}

INLINE void pool(Map *pooled, const Map *map, const Pool *by, int side, int points) {
    Map partly;
    multiply(&partly, &by->weights, map, (points + 3) / 4 * 4, side, side); /* Whole blocks, for the next line. */
    multiply(pooled, &partly, &by->transposed, points, side, points);
}

/* Writes the pooled `relu(sign · map)`, by columns or by rows. */
INLINE void pool_part(float *out, Map *map, float sign, const Pool *by, int side, int points, int by_columns) {
    Map part, pooled;
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side * WIDE / SIDE; x++) part.rows[y][x] = relu(sign * map->rows[y][x]);
    pool(&pooled, &part, by, side, points);
    for (int y = 0; y < points; y++)
        for (int x = 0; x < points; x++) out[by_columns ? x * points + y : y * points + x] = pooled.rows[y][x];
}

INLINE float sobel(const float *at, int along, int sideways) {
    const float *before = at - along, *after = at + along;
    const float sides = (after[-sideways] - before[-sideways]) + (after[sideways] - before[sideways]);
    return 0.25f * (sides + 2 * (after[0] - before[0]));
}

INLINE float sum(const float *values, int count) {
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < count; i++) total += values[i];
    return total;
}

/* The median of the border's distances from `ground`. Doubled, they are whole numbers, and can be counted. */
INLINE float border_median(const unsigned char *grey, float ground) {
    unsigned char counts[511] = {0};
    const int doubled = (int)(2 * ground);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x += y == 0 || y == SIDE - 1 ? 1 : SIDE - 1)
            counts[abs(2 * grey[y * SIDE + x] - doubled)]++;
    int lower = 0, seen = counts[0];
    while (seen < BORDER / 2) seen += counts[++lower];
    int upper = lower;
    while (seen <= BORDER / 2) seen += counts[++upper];
    return (lower + upper) / 4.0f;
}

/* Returns the strongest ink. */
INLINE float find_ink(Map *ink, const unsigned char *grey) {
    const float ground = border_median(grey, 0), range = larger(ground, 255 - ground);
    const float grain = 4 * (border_median(grey, ground) / range);
    float values[SIDE * SIDE], peaks[16] = {0}, peak = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        values[i] = relu(sqrtf(relu(fabsf(grey[i] - ground) / range - grain) + 0.01f) - 0.1f);
    for (int y = 0; y < SIDE; y++) memcpy(ink->rows[y], values + y * SIDE, SIDE * sizeof(float));
    for (int i = 0; i < SIDE * SIDE; i += 16)
        VECTORISED for (int lane = 0; lane < 16; lane++) peaks[lane] = larger(peaks[lane], values[i + lane]);
    for (int lane = 0; lane < 16; lane++) peak = larger(peak, peaks[lane]);
    return peak;
}

INLINE float position(int index) { return index - (SIDE - 1) / 2.0f; }

INLINE float cubic(float gap) {
    const float within_two = relu(2 - fabsf(gap)), within_one = within_two - 1;
    return within_two * within_two * within_one * 0.75f - 2 * cube(relu(within_one));
}

INLINE void centre_and_scale(Map *ink, float peak) {
    Row profiles[2] = {{0}}, terms;
    float centres[2], variances[2], steps[2];
    for (int y = 0; y < SIDE; y++) {
        VECTORISED for (int x = 0; x < WIDE; x++) profiles[1][x] += terms[x] = relu(ink->rows[y][x] - 0.1f * peak);
        profiles[0][y] = sum(terms, WIDE);
    }
    for (int axis = 0; axis < 2; axis++) {
        const float *profile = profiles[axis], mass = larger(sum(profile, WIDE), 1e-6f);
        for (int i = 0; i < WIDE; i++) terms[i] = profile[i] / mass * position(i);
        const float centre = centres[axis] = sum(terms, WIDE);
        for (int i = 0; i < WIDE; i++) terms[i] = profile[i] / mass * (position(i) - centre) * (position(i) - centre);
        variances[axis] = sum(terms, WIDE) + 0.5f;
    }
    for (int axis = 0; axis < 2; axis++)
        steps[axis] = sqrtf(sqrtf(variances[axis] * larger(variances[0], variances[1]))) / 6.8f;

    Map down, across, partly;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < WIDE; x++) {
            down.rows[y][x] = cubic(centres[0] + steps[0] * position(y) - position(x));
            across.rows[y][x] = cubic(centres[1] + steps[1] * position(x) - position(y)) * (x < SIDE);
        }
    multiply(&partly, &down, ink, SIDE, SIDE, SIDE);
    multiply(ink, &partly, &across, SIDE, SIDE, SIDE);
    float *values = values_of(ink);
    for (int i = 0; i < SIDE * WIDE; i++) values[i] = relu(values[i]);
}

/* Leaves the four orientations in `sharpened`, for the second layer. */
INLINE void first_layer(float *out, Map sharpened[4], Map *ink, const Pool *by) {
    Map laplacian;
    for (int i = 0; i < SIDE * WIDE; i++) {
        const float *at = values_of(ink) + i, across = sobel(at, 1, WIDE), down = sobel(at, WIDE, 1);
        const float scale = 1 / (across * across + down * down + 1e-8f), diagonal = 0.70710678f;
        values_of(&sharpened[0])[i] = cube(across) * scale;
        values_of(&sharpened[1])[i] = cube((across + down) * diagonal) * scale;
        values_of(&sharpened[2])[i] = cube(down) * scale;
        values_of(&sharpened[3])[i] = cube((down - across) * diagonal) * scale;
        values_of(&laplacian)[i] = 0.5f * (at[-WIDE] + at[WIDE] + at[-1] + at[1] - 4 * at[0]);
    }
    Map *maps[11] = {[8] = &laplacian, &laplacian, ink};
    for (int c = 0; c < 8; c++) maps[c] = &sharpened[c % 4];
    const float signs[11] = {1, 1, 1, 1, -1, -1, -1, -1, 1, -1, 0.3f};
    for (int c = 0; c < 11; c++) pool_part(out + c * FIRST * FIRST, maps[c], signs[c], by, SIDE, FIRST, 1);
}

INLINE void second_layer(float *out, Map sharpened[4], const Pool *half_size, const Pool *by) {
    Map strength = {0}, changes[2];
    const float signs[4] = {1, 1, -1, -1};
    for (int c = 0; c < 4; c++) {
        float *values = values_of(&sharpened[c]);
        for (int i = 0; i < SIDE * WIDE; i++) values[i] = fabsf(values[i]);
        pool(&changes[0], &sharpened[c], half_size, SIDE, HALF);
        for (int y = 0; y < HALF; y++)
            VECTORISED for (int x = 0; x < WIDE / 2; x++)
                strength.rows[y][x] = sqrtf(changes[0].rows[y][x] + 1e-6f) * (x < HALF);
        for (int y = 0; y < HALF; y++)
            VECTORISED for (int x = 0; x < WIDE / 2; x++) {
                changes[0].rows[y][x] = sobel(values_of(&strength) + y * WIDE + x, WIDE, 1);
                changes[1].rows[y][x] = sobel(values_of(&strength) + y * WIDE + x, 1, WIDE);
            }
        for (int part = 0; part < 4; part++)
            pool_part(out + (4 * part + c) * SECOND * SECOND, &changes[part % 2], signs[part], by, HALF, SECOND, 0);
    }
}

INLINE void make_shares(float *values, int count, float total) {
    const float scale = total / larger(sum(values, count), 1e-24f);
    for (int i = 0; i < count; i++) values[i] *= scale;
}

FOR_EACH_PROCESSOR static void encode_image(float *out, const unsigned char *grey, const Pool pools[3]) {
    Map ink = {0}, sharpened[4];
    centre_and_scale(&ink, find_ink(&ink, grey));
    first_layer(out, sharpened, &ink, &pools[0]);
    second_layer(out + FIRST_VALUES, sharpened, &pools[1], &pools[2]);
    make_shares(out, FIRST_VALUES, 1);
    make_shares(out + FIRST_VALUES, VALUES - FIRST_VALUES, 0.36f);
    make_shares(out, VALUES, 1);
    for (int i = 0; i < VALUES; i++) out[i] = sqrtf(out[i]);
}

static int read_pool(Pool *pool, const Py_buffer *weights, int side, int points) {
    if (weights->len != (Py_ssize_t)sizeof(float) * points * side) return 0;
    for (int point = 0; point < points; point++)
        for (int i = 0; i < side; i++)
            pool->weights.rows[point][i] = pool->transposed.rows[i][point] = ((float *)weights->buf)[point * side + i];
    return 1;
}

static PyObject *encode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Py_buffer vectors, pixels, first, half, second;
    if (!PyArg_ParseTuple(arguments, "w*y*y*y*y*", &vectors, &pixels, &first, &half, &second)) return NULL;
    Pool pools[3] = {0};
    const Py_ssize_t count = pixels.len / (SIDE * SIDE);
    const int sizes_fit = pixels.len == count * SIDE * SIDE && vectors.len == count * VALUES * (Py_ssize_t)sizeof(float)
        && read_pool(&pools[0], &first, SIDE, FIRST) && read_pool(&pools[1], &half, SIDE, HALF)
        && read_pool(&pools[2], &second, HALF, SECOND);
    if (sizes_fit) {
        Py_BEGIN_ALLOW_THREADS
        for (Py_ssize_t i = 0; i < count; i++)
            encode_image((float *)vectors.buf + i * VALUES, (unsigned char *)pixels.buf + i * SIDE * SIDE, pools);
        Py_END_ALLOW_THREADS
    }
    Py_buffer *held[] = {&vectors, &pixels, &first, &half, &second};
    for (int i = 0; i < 5; i++) PyBuffer_Release(held[i]);
    if (!sizes_fit) return PyErr_Format(PyExc_ValueError, "The arrays do not have the sizes of the edges encoder.");
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"encode", encode, METH_VARARGS, "encode(vectors, pixels, first_pool, half_size, second_pool) fills `vectors`."},
    {NULL, NULL, 0, NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_edges_kernel", .m_methods = methods};

PyMODINIT_FUNC PyInit__edges_kernel(void) { return PyModuleDef_Init(&definition); }
