#include "support/system.h"

#include <iconv.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/check.h"

const char *make_temporary_folder(const char *start, sw_arena *arena)
{
    const char *root = getenv("TMPDIR");
    char *folder = sw_arena_printf(arena, "%s/%sXXXXXX", root ? root : "/tmp", start);

    assert_non_null(mkdtemp(folder));
    return folder;
}

void remove_empty_folder(const char *path)
{
    (void)rmdir(path);
}

void make_hard_link(const char *target, const char *path)
{
    assert_int_equal(link(target, path), 0);
}

void make_old(const char *path)
{
    assert_int_equal(utimes(path, (struct timeval[2]){{1, 0}, {1, 0}}), 0);
}

void set_variable(const char *name, const char *value)
{
    assert_int_equal(setenv(name, value, 1), 0);
}

void feed_standard_input(const char *bytes, size_t size)
{
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], bytes, size), size);
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    clearerr(stdin);
}

void encode_text(const char *text, const char *encoding, sw_buffer *bytes)
{
    char encoded[4096], *end = encoded, *rest = (char *)text;
    size_t room = sizeof encoded, left = strlen(text);
    iconv_t converter = iconv_open(encoding, "UTF-8");

    assert_int_equal(iconv(converter, &rest, &left, &end, &room), 0);
    iconv_close(converter);
    sw_buffer_add(bytes, encoded, (size_t)(end - encoded));
}

typedef struct {
    void (*run)(void *item);
    void *item;
    pthread_t thread;
} runner;

static void *enter_thread(void *context)
{
    const runner *own = context;

    own->run(own->item);
    return NULL;
}

void run_on_threads(void (*run)(void *item), void *items, size_t count, size_t size)
{
    runner runners[16];

    assert_true(count <= SW_LENGTH(runners));
    for (size_t i = 0; i < count; i++) {
        runners[i] = (runner){.run = run, .item = (char *)items + i * size};
        assert_int_equal(pthread_create(&runners[i].thread, NULL, enter_thread, &runners[i]), 0);
    }
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_join(runners[i].thread, NULL), 0);
}

void assert_holds_after_fork(bool (*holds)(void *context), void *context)
{
    if (getenv("QEMU_CPU")) /* qemu itself aborts when a forked child starts threads */
        return;

    const pid_t child = fork();
    int status = -1;

    if (child == 0) {
        alarm(120);
        _exit(!holds(context));
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

bool limit_file_size(uint64_t size)
{
    struct rlimit limit;

    (void)signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = size ? size : limit.rlim_max;
    return setrlimit(RLIMIT_FSIZE, &limit) == 0;
}
