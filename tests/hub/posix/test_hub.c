/* Downloads when memory runs out or the user cancels. tests/python/test_hub.py has the faults of
 * the network, and the hashes. */
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "hub/hub.h"
#include "support/check.h"

#define COMMIT "0123456789012345678901234567890123456789"

/* Each file's name, git hash and content. */
static const char *const files[][3] = {
    {"config.json", "9e26dfeeb6e641a33dae4961196235bdb965b21b", "{}"},
    {"vocab.txt", "2e65efe2a145dda7ee51d1741299f848e5bf752e", "a"},
    {"model.safetensors.index.json", "unhashed", "{\"weight_map\": {\"w\": \"shard\"}}"},
    {"shard", "63d8dbd40c23542e740659a7168a0ce3138ea748", "b"}};

static void answer(int client)
{
    char request[2048] = "", method[8], name[64], reply[512];
    size_t size = 0, i = 0;

    for (ssize_t got = 1; got > 0 && !strstr(request, "\r\n\r\n");
         size += got > 0 ? (size_t)got : 0)
        got = read(client, request + size, sizeof request - 1 - size);
    if (sscanf(request, "%7s /tiny/resolve/%*[^/]/%63s", method, name) != 2)
        return;
    while (i < SW_LENGTH(files) && strcmp(files[i][0], name) != 0)
        i++;
    if (i == SW_LENGTH(files))
        (void)snprintf(reply, sizeof reply,
                       "HTTP/1.0 404 No\r\nX-Error-Code: EntryNotFound\r\n\r\n");
    else
        (void)snprintf(reply, sizeof reply,
                       "HTTP/1.0 200 OK\r\nX-Repo-Commit: " COMMIT "\r\nETag: %s\r\n"
                       "Content-Length: %zu\r\n\r\n%s",
                       files[i][1], strlen(files[i][2]),
                       strcmp(method, "GET") == 0 ? files[i][2] : "");
    (void)send(client, reply, strlen(reply), MSG_NOSIGNAL);
}

static int listener;
static pthread_t server;
static const char *caches;

static void *serve(void *unused)
{
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client))
        answer(client);
    return unused;
}

static int start_hub(void **state)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    char url[64];

    (void)state;
    caches = scratch_path("cache");
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) || listen(listener, 8) ||
        getsockname(listener, (struct sockaddr *)&address, &size))
        return -1;
    (void)snprintf(url, sizeof url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    return setenv("HF_ENDPOINT", url, 1) || setenv("no_proxy", "*", 1) ||
           setenv("HF_HUB_OFFLINE", "0", 1) || setenv("HF_TOKEN", "made-up", 1) ||
           pthread_create(&server, NULL, serve, NULL);
}

static int stop_hub(void **state)
{
    (void)state;
    return shutdown(listener, SHUT_RDWR) || pthread_join(server, NULL) || close(listener);
}

static void check_files(const char *folder)
{
    for (size_t i = 0; i < SW_LENGTH(files); i++) {
        char path[1024], content[64] = "";

        (void)snprintf(path, sizeof path, "%s/%s", folder, files[i][0]);

        FILE *file = fopen(path, "rb");

        assert_non_null(file);
        assert_true(fread(content, 1, sizeof content - 1, file) > 0);
        assert_int_equal(fclose(file), 0);
        assert_string_equal(content, files[i][2]);
    }
}

static shapwise_status download(const sw_work *work)
{
    sw_arena arena = {0};
    sw_hub_model model;
    shapwise_status status = sw_hub_find("tiny", NULL, work, &arena, &model, &test_error);

    if (status == SHAPWISE_OK)
        status = sw_hub_fetch_tokenizer(&model, work, &test_error);
    if (status == SHAPWISE_OK)
        status = sw_hub_fetch_weights(&model, work, &test_error);
    if (status == SHAPWISE_OK)
        check_files(model.folder);
    sw_arena_free(&arena);
    return status;
}

/* Starts from an empty cache. Whatever a failure leaves there, the next try must finish. */
static shapwise_status download_afresh(void *work)
{
    static int count;
    char cache[1024];

    (void)snprintf(cache, sizeof cache, "%s/%d", caches, count++);
    assert_int_equal(setenv("HF_HUB_CACHE", cache, 1), 0);

    const shapwise_status status = download(work);

    if (status != SHAPWISE_OK)
        assert_ok(download(&(sw_work){.threads = 1}));
    return status;
}

static void each_allocation_may_fail(void **state)
{
    (void)state;
    assert_survives_allocation_failures(download_afresh, &(sw_work){.threads = 1});
}

static int cancel_at(void *words, const char *stage, double fraction)
{
    (void)fraction;
    return strstr(stage, words) != NULL;
}

static void each_stage_may_be_cancelled(void **state)
{
    static char stages[][32] = {"Asking", "Downloading config.json", "Checking", "vocab", "shard"};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(stages); i++)
        assert_fails(download_afresh(&(sw_work){1, cancel_at, stages[i], "Asking", 0, 1}),
                     SHAPWISE_CANCELLED, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_may_fail),
        cmocka_unit_test(each_stage_may_be_cancelled),
    };

#ifdef SW_WITHOUT_HUB
    cmocka_set_skip_filter("*");
#endif
    return cmocka_run_group_tests(tests, start_hub, stop_hub);
}
