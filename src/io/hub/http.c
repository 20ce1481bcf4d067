#include "io/hub/http.h"

#include <curl/curl.h>
#include <pthread.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

enum { ATTEMPTS = 5, MOST_REDIRECTS = 10, REPORT_EVERY_MS = 100 };

typedef struct {
    CURL *curl;
    CURLM *driver;
    const sw_work *work;
    curl_off_t resumed_at;
    sw_http_facts facts;
    bool has_linked_etag, leaves_host;
} request;

/* A wheel carries its own libcurl, whose built-in path suits only the system that built it. */
static void find_certificates(CURL *curl)
{
    static const char *const variables[] = {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE",
                                            NULL};
    static const char *const usual[] = {"/etc/ssl/certs/ca-certificates.crt",
                                        "/etc/pki/tls/certs/ca-bundle.crt",
                                        "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    const char *bundle = sw_first_variable(variables);

    for (size_t i = 0; !bundle && i < SW_LENGTH(usual); i++)
        if (sw_is_file(usual[i]))
            bundle = usual[i];
    if (bundle)
        curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
}

static int report(void *context, curl_off_t expected, curl_off_t received, curl_off_t to_send,
                  curl_off_t sent)
{
    const request *current = context;
    const double total = (double)(current->resumed_at + expected);

    (void)to_send, (void)sent;
    return sw_work_report(current->work,
                          expected > 0 ? (double)(current->resumed_at + received) / total : 0,
                          NULL) != SHAPWISE_OK;
}

static void start_libcurl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static void close_request(request *done)
{
    curl_easy_cleanup(done->curl);
    curl_multi_cleanup(done->driver);
}

static bool open_request(request *made, const sw_hub_settings *settings, const char *url,
                         const sw_work *work)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_libcurl);
    *made = (request){.curl = curl_easy_init(), .driver = curl_multi_init(), .work = work};
    if (!made->curl || !made->driver) {
        close_request(made);
        return false;
    }
    curl_easy_setopt(made->curl, CURLOPT_URL, url);
    curl_easy_setopt(made->curl, CURLOPT_USERAGENT, "shapwise/" SHAPWISE_VERSION);
    curl_easy_setopt(made->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(made->curl, CURLOPT_CONNECTTIMEOUT, settings->answer_seconds);
    curl_easy_setopt(made->curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(made->curl, CURLOPT_XFERINFOFUNCTION, report);
    curl_easy_setopt(made->curl, CURLOPT_XFERINFODATA, made);
    if (settings->token) { /* libcurl keeps it from the host of a redirect */
        curl_easy_setopt(made->curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(made->curl, CURLOPT_XOAUTH2_BEARER, settings->token);
    }
    find_certificates(made->curl);
    return true;
}

shapwise_status sw_wait(const sw_work *work, int tenths_of_second, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (int i = 0; i < tenths_of_second && status == SHAPWISE_OK; i++) {
        nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
        status = sw_work_report(work, 0, error);
    }
    return status;
}

/* curl_easy_perform would report only once a second while the server is silent. */
static CURLcode perform(request *current)
{
    CURLMcode code = curl_multi_add_handle(current->driver, current->curl);
    int running = 1, queued;

    while (code == CURLM_OK && running) {
        code = curl_multi_perform(current->driver, &running);
        if (code == CURLM_OK && running)
            code = curl_multi_poll(current->driver, NULL, 0, REPORT_EVERY_MS, NULL);
    }

    const CURLMsg *end = curl_multi_info_read(current->driver, &queued);
    const CURLcode result = end ? end->data.result : CURLE_OUT_OF_MEMORY;

    curl_multi_remove_handle(current->driver, current->curl);
    curl_easy_getinfo(current->curl, CURLINFO_RESPONSE_CODE, &current->facts.code);
    return result;
}

static bool server_is_busy(const request *current)
{
    return current->facts.code == 429 || current->facts.code >= 500;
}

static bool connection_was_cut(CURLcode result)
{
    return result == CURLE_PARTIAL_FILE || result == CURLE_RECV_ERROR ||
           result == CURLE_GOT_NOTHING || result == CURLE_HTTP2_STREAM;
}

static shapwise_status back_off(const request *current, int failures, shapwise_error *error)
{
    curl_off_t asked = 0;

    curl_easy_getinfo(current->curl, CURLINFO_RETRY_AFTER, &asked);
    return sw_wait(current->work, asked > 0 && asked <= 60 ? 10 * (int)asked : 1 << failures,
                   error);
}

static shapwise_status fail_request(const request *current, const sw_hub_settings *settings,
                                    CURLcode result, shapwise_error *error)
{
    if (result == CURLE_ABORTED_BY_CALLBACK)
        return sw_fail(error, SHAPWISE_CANCELLED, "cancelled");
    if (current->facts.code >= 400)
        return sw_fail(error, SHAPWISE_IO, "%s answered with status %ld; try again later",
                       settings->endpoint, current->facts.code);
    return sw_fail(error, SHAPWISE_IO,
                   "cannot reach %s (%s); check the network, or give a folder that holds the model",
                   settings->endpoint, curl_easy_strerror(result));
}

/* Copies the value if `line` is the header `name`, without quotes or a weak tag's mark. */
static bool take_header(const char *line, size_t size, const char *name, char value[SW_HEADER_SIZE])
{
    size_t at = strlen(name), length = 0;

    if (size <= at || strncasecmp(line, name, at) != 0 || line[at++] != ':')
        return false;
    for (; at < size && length < SW_HEADER_SIZE - 1; at++) {
        if (line[at] == '"' && length == 2 && memcmp(value, "W/", 2) == 0)
            length = 0;
        else if (!strchr("\" \t\r\n", line[at]))
            value[length++] = line[at];
    }
    value[length] = '\0';
    return true;
}

static size_t read_header(char *line, size_t one, size_t size, void *context)
{
    request *current = context;
    char location[SW_HEADER_SIZE];

    take_header(line, size, "x-repo-commit", current->facts.commit);
    take_header(line, size, "x-error-code", current->facts.error_code);
    current->has_linked_etag |= take_header(line, size, "x-linked-etag", current->facts.etag);
    if (!current->has_linked_etag)
        take_header(line, size, "etag", current->facts.etag);
    if (take_header(line, size, "location", location))
        current->leaves_host |= location[0] != '/' || location[1] == '/';
    return one * size;
}

/* Follows a renamed repository, but not the way to a file store: only the hub knows the facts. */
static CURLcode ask_once(request *current, const char *url)
{
    CURLcode result = CURLE_OK;

    for (int hop = 0; hop < MOST_REDIRECTS; hop++) {
        curl_easy_setopt(current->curl, CURLOPT_URL, url);
        current->leaves_host = false;
        result = perform(current);
        curl_easy_getinfo(current->curl, CURLINFO_REDIRECT_URL, &url);
        if (result != CURLE_OK || !url || current->leaves_host)
            break;
    }
    return result;
}

shapwise_status sw_http_ask(const sw_hub_settings *settings, const char *url, const sw_work *work,
                            sw_http_facts *facts, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;
    request asking;

    if (!open_request(&asking, settings, url, work))
        return sw_no_memory(error);
    curl_easy_setopt(asking.curl, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(asking.curl, CURLOPT_TIMEOUT, settings->answer_seconds);
    curl_easy_setopt(asking.curl, CURLOPT_HEADERFUNCTION, read_header);
    curl_easy_setopt(asking.curl, CURLOPT_HEADERDATA, &asking);
    for (int attempt = 1; status == SHAPWISE_OK; attempt++) {
        asking.facts = (sw_http_facts){0};
        asking.has_linked_etag = false;

        const CURLcode result = ask_once(&asking, url);

        if (result == CURLE_OK && !server_is_busy(&asking))
            break;
        status = attempt < ATTEMPTS && (server_is_busy(&asking) || connection_was_cut(result))
                     ? back_off(&asking, attempt, error)
                     : fail_request(&asking, settings, result, error);
    }
    *facts = asking.facts;
    close_request(&asking);
    return status;
}

static curl_off_t size_of(FILE *file)
{
    return fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : 0;
}

static CURLcode download_rest(request *current, FILE *file)
{
    current->resumed_at = size_of(file);
    curl_easy_setopt(current->curl, CURLOPT_RESUME_FROM_LARGE, current->resumed_at);

    CURLcode result = perform(current);

    if (result == CURLE_RANGE_ERROR || current->facts.code == 416) { /* it will not resume */
        if (ftruncate(fileno(file), 0) != 0)
            return CURLE_WRITE_ERROR;
        current->resumed_at = 0;
        curl_easy_setopt(current->curl, CURLOPT_RESUME_FROM_LARGE, current->resumed_at);
        result = perform(current);
    }
    return fflush(file) == 0 ? result : CURLE_WRITE_ERROR;
}

shapwise_status sw_http_download(const sw_hub_settings *settings, const char *url, FILE *file,
                                 const char *path, const sw_work *work, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;
    curl_off_t furthest = size_of(file);
    request getting;

    if (!open_request(&getting, settings, url, work))
        return sw_no_memory(error);
    curl_easy_setopt(getting.curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(getting.curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(getting.curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(getting.curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(getting.curl, CURLOPT_LOW_SPEED_TIME, settings->stall_seconds);
    curl_easy_setopt(getting.curl, CURLOPT_WRITEDATA, file);
    for (int failures = 1; status == SHAPWISE_OK; failures++) {
        const CURLcode result = download_rest(&getting, file);
        const bool passing = server_is_busy(&getting) || connection_was_cut(result) ||
                             result == CURLE_OPERATION_TIMEDOUT;

        if (result == CURLE_OK)
            break;
        if (result == CURLE_WRITE_ERROR) {
            status = sw_fail_io(error, "write", path);
            break;
        }
        if (size_of(file) > furthest) { /* a poor line still gets there */
            furthest = size_of(file);
            failures = 0;
        }
        if (passing && failures < ATTEMPTS)
            status = back_off(&getting, failures, error);
        else
            status = fail_request(&getting, settings, result, error);
    }
    close_request(&getting);
    return status;
}
