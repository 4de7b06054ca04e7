#include "tests/chaos/board.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

Board *board_open(const char *path)
{
    const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    void *board = file >= 0 && ftruncate(file, sizeof(Board)) == 0
                      ? mmap(NULL, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                      : MAP_FAILED;
    if (board == MAP_FAILED) {
        perror(path);
        abort();
    }
    close(file);
    return board;
}

void board_close(void *board)
{
    munmap(board, sizeof(Board));
}

int count_down(atomic_int *counter)
{
    int was = *counter;
    while (was > 0 && !atomic_compare_exchange_weak(counter, &was, was - 1))
        continue;
    return was;
}
