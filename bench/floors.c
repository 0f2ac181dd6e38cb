/* What this machine can do at best: one small write(), large writes, memcpy and the clock. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BIG = 16 << 20, ROUNDS = 8, WRITES = 100000 };

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static double time_writes(const char *bytes, size_t size, int count) {
    int file = open("floor", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    double start = now_ns();
    for (int i = 0; i < count; i++)
        if (write(file, bytes, size) != (ssize_t)size)
            exit(1);
    double taken = now_ns() - start;
    close(file);
    unlink("floor");
    return taken;
}

int main(void) {
    char *volatile from = memset(malloc(BIG), 1, BIG), *volatile to = memset(malloc(BIG), 2, BIG);
    printf("write_ns=%.1f\n", time_writes(from, 48, WRITES) / WRITES);
    printf("write_mb_per_s=%.1f\n", 1e3 * BIG * ROUNDS / time_writes(from, BIG, ROUNDS));
    double start = now_ns();
    for (int i = 0; i < ROUNDS; i++)
        memcpy(to, from, BIG);
    printf("memcpy_mb_per_s=%.1f\n", 1e3 * BIG * ROUNDS / (now_ns() - start));
    start = now_ns();
    for (int i = 0; i < WRITES; i++)
        now_ns();
    printf("clock_ns=%.1f\n", (now_ns() - start) / WRITES);
    return 0;
}
