/* Runs the function that the first argument names. Link with -rdynamic. */
#include <dlfcn.h>

int main(int count, char **words) {
    alarm(60); /* never outlive a test */
    return ((int (*)(void))dlsym(RTLD_DEFAULT, words[1]))() & 0xff;
}
