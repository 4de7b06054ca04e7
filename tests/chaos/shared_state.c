#include "tests/chaos/shared_state.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

SharedState *shared_state_open(const char *path)
{
    const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    void *shared_state = file >= 0 && ftruncate(file, sizeof(SharedState)) == 0
                             ? mmap(NULL, sizeof(SharedState), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                             : MAP_FAILED;
    if (shared_state == MAP_FAILED) {
        perror(path);
        abort();
    }
    close(file);
    return shared_state;
}

void shared_state_close(void *shared_state)
{
    munmap(shared_state, sizeof(SharedState));
}

int count_down(atomic_int *counter)
{
    int was = *counter;
    while (was > 0 && !atomic_compare_exchange_weak(counter, &was, was - 1))
        continue;
    return was;
}
