/* Everything that depends on the compiler or the operating system. */
#ifndef NED_PORTABLE_H
#define NED_PORTABLE_H

#include <stdint.h>
#include <stdlib.h>

#ifdef _MSC_VER
#include <intrin.h>
#define ned_prefetch(p) ((void)0)
#define ned_popcount(x) ((int)__popcnt64(x))
static inline int ned_count_trailing_zeros(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return (int)i; }
#define ned_load(p) _InterlockedOr64((volatile __int64 *)(p), 0)
#define ned_add(p, x) _InterlockedExchangeAdd64((volatile __int64 *)(p), (x))
#define ned_cas64(p, old, x) (_InterlockedCompareExchange64((volatile __int64 *)(p), (x), (old)) == (old))
#define ned_load8(p) (*(volatile uint8_t *)(p))
#define ned_store8(p, x) (*(volatile uint8_t *)(p) = (x))
#define ned_load32(p) (*(volatile int32_t *)(p))
#define ned_store32(p, x) (*(volatile int32_t *)(p) = (x))
#define ned_cas32(p, old, x) (_InterlockedCompareExchange((volatile long *)(p), (x), (old)) == (old))
#else
/* Without the empty statement, GCC drops every call to a function that only prefetches. */
static inline void ned_prefetch(const void *p) { __builtin_prefetch(p); __asm__ volatile(""); }
#define ned_popcount(x) __builtin_popcountll(x)
#define ned_count_trailing_zeros(x) __builtin_ctzll(x)
#define ned_load(p) __atomic_load_n((p), __ATOMIC_SEQ_CST)
#define ned_add(p, x) __atomic_fetch_add((p), (x), __ATOMIC_SEQ_CST)
#define ned_cas64(p, old, x) __sync_bool_compare_and_swap((p), (old), (x))
#define ned_load8(p) __atomic_load_n((p), __ATOMIC_RELAXED)
#define ned_store8(p, x) __atomic_store_n((p), (x), __ATOMIC_RELAXED)
#define ned_load32(p) __atomic_load_n((p), __ATOMIC_RELAXED)
#define ned_store32(p, x) __atomic_store_n((p), (x), __ATOMIC_RELAXED)
#define ned_cas32(p, old, x) __sync_bool_compare_and_swap((p), (old), (x))
#endif

/* A return type that inlines all of the function's callees, so constant flags are folded. */
#ifdef _MSC_VER
#define ned_flattened void
#else
#define ned_flattened __attribute__((flatten)) void
#endif

/* A return type that compiles the function once per vector width; the loader selects one. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12 \
    && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define ned_vectorized \
    __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"))) void
#else
#define ned_vectorized ned_flattened
#endif

#ifdef _WIN32
#define NOMINMAX
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#define ned_yield() ((void)SwitchToThread())
static inline double ned_get_time(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}
#else
#include <sched.h>
#include <sys/mman.h>
#include <time.h>
#define ned_yield() ((void)sched_yield())
static inline double ned_get_time(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}
#endif

/* The address of an empty array. memset and memcpy do not accept NULL, even for 0 bytes. */
static inline void *ned_get_empty_address(void) { static double sentinel; return &sentinel; }

/* malloc that requests huge pages for blocks of 2 MiB or more, to reduce TLB misses. */
static inline void *ned_allocate(size_t bytes) {
    void *block = malloc(bytes ? bytes : 1);
#ifdef MADV_HUGEPAGE
    if (block && bytes >= ((size_t)1 << 21)) {
        size_t skip = 4096 - (uintptr_t)block % 4096;
        madvise((char *)block + skip, bytes - skip, MADV_HUGEPAGE);
    }
#endif
    return block;
}

#endif
