/* Programs that a careless tracer would change. The first argument names one, which exits 0 if all was as usual. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CASE(name) int name(void)
volatile int received;

void count_signal(int number, siginfo_t *info, void *context) { received += info->si_value.sival_int; }
CASE(signals_once) {
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO}, 0);
    for (int round = 0; round < 20000; round++) sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = 3});
    return received != 60000;
}

void end_children(int children) {
    for (int child = 1; child <= children; child++)
        if (!fork()) { usleep(child * 50000); _exit(0); }
}
CASE(epoll_undisturbed) {
    struct epoll_event event;
    end_children(3);
    return epoll_wait(epoll_create1(0), &event, 1, 300) != 0;
}
CASE(sigtimedwait_undisturbed) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGALRM);
    sigprocmask(SIG_BLOCK, &wanted, 0);
    end_children(2);
    ualarm(200000, 0);
    return sigwaitinfo(&wanted, 0) != SIGALRM;
}
void nothing(int number) {}
CASE(epoll_interrupted_by_handler) {
    struct epoll_event event;
    signal(SIGCHLD, nothing);
    end_children(1);
    return epoll_wait(epoll_create1(0), &event, 1, 20000) != -1;
}

CASE(job_control) {
    int status, child = fork();
    if (!child) { raise(SIGSTOP); pause(); }
    if (waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status)) return 1;
    kill(child, SIGTERM);
    usleep(50000);
    if (waitpid(child, &status, WNOHANG)) return 2; /* it must stay stopped */
    kill(child, SIGCONT);
    return waitpid(child, &status, 0) != child || WTERMSIG(status) != SIGTERM;
}

void *replace_program(void *unused) { execlp("true", "true", NULL); return 0; }
CASE(exec_from_thread) { pthread_t thread; pthread_create(&thread, 0, replace_program, 0); return pause(); }
CASE(is_privileged) { return geteuid() == getuid(); }

#include "dispatch.h"
