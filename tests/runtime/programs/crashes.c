/* Crashes, and programs that only look as if they did. The first argument names one. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <omp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CASE(name) __attribute__((noinline)) int name(void)
int *volatile nothing;
volatile int zero;
sigjmp_buf resume;

int sum_cells(int *cells); /* in libmesh.so */
int cblas_dasum(int *x);   /* in libopenblas.so.0 */

CASE(null_pointer) { return sum_cells(nothing) + 1; }
CASE(null_in_libc) { return strlen((char *)nothing) + 1; }
CASE(null_function) { return ((int (*)(void))nothing)() + 1; }
CASE(division) { return getpid() / zero; }
CASE(aborts) { abort(); }
CASE(trap) { __builtin_trap(); }
CASE(xop) { __asm__(".byte 0x8f, 0xe8, 0x78, 0xc2, 0xc0, 0x07"); return 0; }
CASE(double_free) { void *volatile block = malloc(9); free(block); free(block); return 0; }
CASE(short_file) { return *(char *)mmap(0, 4096, PROT_READ, MAP_SHARED, open("empty", O_RDWR | O_CREAT, 0600), 0); }
CASE(bad_argument) { return cblas_dasum(nothing) + 1; }
CASE(recursion) { volatile int local = zero; return recursion() + local; }

CASE(large_frame) { volatile char work[12 << 20]; for (int i = 0; i < sizeof work; i += 512) work[i] = 0; return 0; }
CASE(worker_frame) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num()) large_frame();
    return 0;
}

void *thread_main(void *unused) { return (void *)(long)null_pointer(); }
CASE(in_thread) { pthread_t thread; pthread_create(&thread, 0, thread_main, 0); return pthread_join(thread, 0); }

void jump_back(int number) { siglongjmp(resume, 1); }
void raise_again(int number) { signal(number, SIG_DFL); raise(number); }
void call_abort(int number) { abort(); }
void exit_174(int number) { _exit(174); }
CASE(raised_again) { signal(SIGSEGV, raise_again); return null_pointer() + 1; }
CASE(handler_aborts) { signal(SIGSEGV, call_abort); return null_pointer() + 1; }
CASE(handler_exits) { signal(SIGSEGV, exit_174); return null_pointer() + 1; }
CASE(handled) {
    signal(SIGSEGV, jump_back);
    for (volatile int round = 0; round < 100; round++)
        if (!sigsetjmp(resume, 1)) null_pointer();
    return 0;
}
CASE(handled_then_fails) { return handled() + 7; }
CASE(handled_then_aborts) { return handled() + aborts(); }

CASE(probes_the_cpu) { if (!fork()) _exit(trap()); wait(0); return 0; }
CASE(is_sent_a_signal) { if (!fork()) { kill(getppid(), SIGSEGV); sleep(1); _exit(0); } return pause(); }

#include "dispatch.h"
