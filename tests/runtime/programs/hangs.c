/* Hangs, and programs that are only idle or slow. The first argument names one. */
#define _GNU_SOURCE
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CASE(name) __attribute__((noinline)) int name(void)
volatile long counter;
pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t both;

CASE(ready) { puts("ready"); return fflush(stdout); }
CASE(region) {
#pragma omp parallel num_threads(2)
    counter++;
    return 0;
}
int in_child(int (*work)(void)) {
    if (!fork()) { alarm(60); _exit(work()); }
    return wait(0) < 0;
}
void start(void *(*work)(void *)) { pthread_t thread; pthread_create(&thread, 0, work, 0); }

CASE(ready_for_region) { ready(); return region(); }
CASE(fork_after_openmp) { region(); return in_child(ready_for_region); }
CASE(idle) { region(); ready(); return pause(); }
CASE(slow) { region(); ready(); for (;;) counter++; }
CASE(tiny_regions) { ready(); for (;;) region(); } /* it is nearly always at a barrier */
CASE(slow_worker) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num()) { ready(); pause(); }
    return 0;
}
CASE(fork_before_openmp) { return in_child(slow_worker); }
CASE(barrier_not_reached) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num()) {
        ready();
#pragma omp barrier
    }
    return 0;
}
CASE(lock_taken_twice) {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    { omp_set_lock(&lock); ready(); omp_set_lock(&lock); }
    return 0;
}

int take(pthread_mutex_t *one, pthread_mutex_t *other) {
    pthread_mutex_lock(one);
    if (pthread_barrier_wait(&both)) ready();
    return other ? pthread_mutex_lock(other) + 1 : pause() + 1;
}
void *backwards(void *unused) { take(&second, &first); return 0; }
void *holder(void *unused) { take(&second, 0); return 0; }
CASE(lock_order) { pthread_barrier_init(&both, 0, 2); start(backwards); return take(&first, &second); }
CASE(lock_held_long) { pthread_barrier_init(&both, 0, 2); start(holder); return take(&first, &second); }
CASE(wants_second) { ready(); return pthread_mutex_lock(&second) + 1; }
CASE(fork_with_lock_held) {
    pthread_barrier_init(&both, 0, 2);
    start(holder);
    pthread_barrier_wait(&both);
    return in_child(wants_second);
}

#include "dispatch.h"
