/* The hub's two requests, which behave as huggingface_hub's do. The token goes to the endpoint
 * alone. In a build without libcurl and OpenSSL, both fail and say so. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/system/process.h"
#include "base/system/threads.h"
#include "hub/client.h"

bool sw_is_hash(const char *text, size_t length)
{
    return text && strlen(text) == length && strspn(text, "0123456789abcdef") == length;
}

shapwise_status sw_wait(const sw_work *work, int tenths_of_second, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (int i = 0; i < tenths_of_second && status == SHAPWISE_OK; i++) {
        sw_sleep(100);
        status = sw_work_report(work, 0, error);
    }
    return status;
}

#ifdef SW_WITHOUT_HUB

shapwise_status sw_http_ask(const sw_hub *hub, const char *url, sw_http_facts *facts)
{
    (void)url, (void)facts;
    return sw_fail(hub->error, SHAPWISE_IO,
                   "this shapwise was built without libcurl and OpenSSL, so it cannot download; "
                   "fetch the model with `hf download`, or give a folder that holds it");
}

shapwise_status sw_http_download(const sw_hub *hub, const char *url, const sw_http_facts *facts,
                                 FILE *file, const char *path, const sw_work *work)
{
    (void)facts, (void)file, (void)path, (void)work;
    return sw_http_ask(hub, url, NULL);
}

#else
#include <curl/curl.h>
#include <openssl/evp.h>

enum { ATTEMPTS = 5, MOST_REDIRECTS = 20, REPORT_EVERY_MS = 100, LONGEST_WAIT_SECONDS = 600 };

/* The headers of the last answer. */
typedef struct {
    sw_http_facts facts;
    bool has_linked_etag;
    long limit_seconds; /* until a rate limit that is used up ends, and one more; or 0 */
} answer;

typedef struct {
    CURL *curl;
    CURLM *driver;
    const sw_hub *hub;
    const sw_work *work;
    curl_off_t resumed_at;
    answer last;
} request;

static void choose_certificates(CURL *curl, const sw_hub *hub)
{
    /* A wheel carries its own libcurl, whose built-in path suits only the system that built it. */
    static const char *const usual[] = {"/etc/ssl/certs/ca-certificates.crt",
                                        "/etc/pki/tls/certs/ca-bundle.crt",
                                        "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};

    if (hub->certificate_file || hub->certificate_folder) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, hub->certificate_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, hub->certificate_folder);
        return;
    }
    for (size_t i = SW_LENGTH(usual); i-- > 0;)
        if (sw_is_file(usual[i]))
            curl_easy_setopt(curl, CURLOPT_CAINFO, usual[i]);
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
    answer *last = context;
    char value[SW_HEADER_SIZE];

    if (size > 5 && memcmp(line, "HTTP/", 5) == 0)
        *last = (answer){.facts.size = -1};
    take_header(line, size, "x-repo-commit", last->facts.commit);
    take_header(line, size, "x-error-code", last->facts.error_code);
    last->has_linked_etag |= take_header(line, size, "x-linked-etag", last->facts.etag);
    if (!last->has_linked_etag)
        take_header(line, size, "etag", last->facts.etag);
    if (take_header(line, size, "x-linked-size", value) && value[0])
        last->facts.size = strtoll(value, NULL, 10);
    if (take_header(line, size, "ratelimit", value) && strstr(value, ";r=0;t="))
        last->limit_seconds = 1L + (int)strtol(strstr(value, ";r=0;t=") + 7, NULL, 10);
    return one * size;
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

static bool open_request(request *made, const sw_hub *hub, const char *url, const sw_work *work)
{
    static sw_once once = SW_ONCE_INIT;

    sw_run_once(&once, start_libcurl);
    *made =
        (request){.curl = curl_easy_init(), .driver = curl_multi_init(), .hub = hub, .work = work};
    if (!made->curl || !made->driver) {
        close_request(made);
        return false;
    }
    curl_easy_setopt(made->curl, CURLOPT_URL, url);
    curl_easy_setopt(made->curl, CURLOPT_USERAGENT, "shapwise/" SHAPWISE_VERSION);
    curl_easy_setopt(made->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(made->curl, CURLOPT_CONNECTTIMEOUT, hub->answer_seconds);
    curl_easy_setopt(made->curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(made->curl, CURLOPT_XFERINFOFUNCTION, report);
    curl_easy_setopt(made->curl, CURLOPT_XFERINFODATA, made);
    curl_easy_setopt(made->curl, CURLOPT_ACCEPT_ENCODING, "identity");
    curl_easy_setopt(made->curl, CURLOPT_HEADERFUNCTION, read_header);
    curl_easy_setopt(made->curl, CURLOPT_HEADERDATA, &made->last);
    if (hub->token) { /* libcurl keeps it from the host of a redirect */
        curl_easy_setopt(made->curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(made->curl, CURLOPT_XOAUTH2_BEARER, hub->token);
    }
    choose_certificates(made->curl, hub);
    return true;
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
    curl_easy_getinfo(current->curl, CURLINFO_RESPONSE_CODE, &current->last.facts.code);
    return result;
}

/* The body's size, as announced; -1 if it was not. */
static int64_t content_length(const request *current)
{
    curl_off_t length = -1;

    curl_easy_getinfo(current->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    return length;
}

static bool server_is_busy(const request *current)
{
    const long code = current->last.facts.code;

    return code == 408 || code == 429 || code >= 500;
}

static bool connection_was_cut(CURLcode result)
{
    return result == CURLE_PARTIAL_FILE || result == CURLE_RECV_ERROR ||
           result == CURLE_GOT_NOTHING || result == CURLE_HTTP2_STREAM;
}

static shapwise_status back_off(const request *current, int failures)
{
    const sw_work waiting = sw_work_stage(current->work, "Waiting, as the hub asks");
    curl_off_t asked = current->last.facts.code == 429 ? current->last.limit_seconds : 0;

    if (asked <= 0)
        curl_easy_getinfo(current->curl, CURLINFO_RETRY_AFTER, &asked);
    if (asked > LONGEST_WAIT_SECONDS)
        return sw_fail(current->hub->error, SHAPWISE_IO,
                       "%s asks for a pause of %lld seconds; try again then",
                       current->hub->endpoint, (long long)asked);
    return asked > 0 ? sw_wait(&waiting, 10 * (int)asked, current->hub->error)
                     : sw_wait(current->work, 1 << failures, current->hub->error);
}

static shapwise_status fail_request(const request *current, CURLcode result)
{
    const char *endpoint = current->hub->endpoint;

    if (result == CURLE_ABORTED_BY_CALLBACK)
        return sw_fail(current->hub->error, SHAPWISE_CANCELLED, "cancelled");
    if (current->last.facts.code >= 400)
        return sw_fail(current->hub->error, SHAPWISE_IO,
                       "%s answered with status %ld; try again later", endpoint,
                       current->last.facts.code);
    return sw_fail(current->hub->error, SHAPWISE_IO, "cannot reach %s (%s); %s", endpoint,
                   curl_easy_strerror(result),
                   result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE
                       ? "name the certificates to trust in SSL_CERT_FILE or SSL_CERT_DIR"
                       : "check the network, or give a folder that holds the model");
}

/* Whether two addresses have the same scheme, host and port. */
static bool same_origin(const char *one, const char *other)
{
    static const CURLUPart parts[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};
    CURLU *a = curl_url(), *b = curl_url();
    bool same = a && b && !curl_url_set(a, CURLUPART_URL, one, CURLU_GUESS_SCHEME) &&
                !curl_url_set(b, CURLUPART_URL, other, CURLU_GUESS_SCHEME);

    for (size_t i = 0; same && i < SW_LENGTH(parts); i++) {
        char *x = NULL, *y = NULL;

        same = !curl_url_get(a, parts[i], &x, CURLU_DEFAULT_PORT) &&
               !curl_url_get(b, parts[i], &y, CURLU_DEFAULT_PORT) && strcasecmp(x, y) == 0;
        curl_free(x);
        curl_free(y);
    }
    curl_url_cleanup(a);
    curl_url_cleanup(b);
    return same;
}

/* Follows a renamed repository, and a mirror that defers to the hub, but not the way to a file
 * store: only the hub knows the facts. */
static CURLcode ask_once(request *current, const char *url)
{
    const sw_hub *hub = current->hub;

    for (int hop = 0; hop < MOST_REDIRECTS; hop++) {
        curl_easy_setopt(current->curl, CURLOPT_XOAUTH2_BEARER,
                         same_origin(url, hub->endpoint) ? hub->token : NULL);
        curl_easy_setopt(current->curl, CURLOPT_URL, url);

        const CURLcode result = perform(current);

        curl_easy_getinfo(current->curl, CURLINFO_REDIRECT_URL, &url);
        if (!url && current->last.facts.size < 0)
            current->last.facts.size = content_length(current);
        if (result != CURLE_OK || !url || current->last.has_linked_etag ||
            !(same_origin(url, hub->endpoint) || same_origin(url, "https://huggingface.co") ||
              same_origin(url, "https://hf.co")))
            return result;
    }
    return CURLE_TOO_MANY_REDIRECTS;
}

shapwise_status sw_http_ask(const sw_hub *hub, const char *url, sw_http_facts *facts)
{
    shapwise_status status = SHAPWISE_OK;
    request asking;

    if (!open_request(&asking, hub, url, hub->work))
        return sw_no_memory(hub->error);
    curl_easy_setopt(asking.curl, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(asking.curl, CURLOPT_TIMEOUT, hub->answer_seconds);
    for (int attempt = 1; status == SHAPWISE_OK; attempt++) {
        const CURLcode result = ask_once(&asking, url);
        const bool passing = server_is_busy(&asking) || connection_was_cut(result);

        if (result == CURLE_OK && !passing)
            break;
        status = !hub->usable && passing && attempt < ATTEMPTS ? back_off(&asking, attempt)
                                                               : fail_request(&asking, result);
    }
    *facts = asking.last.facts;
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

    if (result == CURLE_RANGE_ERROR || current->last.facts.code == 416) { /* it will not resume */
        if (!sw_resize(fileno(file), 0))
            return CURLE_WRITE_ERROR;
        current->resumed_at = 0;
        curl_easy_setopt(current->curl, CURLOPT_RESUME_FROM_LARGE, current->resumed_at);
        result = perform(current);
    }
    return fflush(file) == 0 ? result : CURLE_WRITE_ERROR;
}

/* Whether `etag` is the hash of `prefix` (with its NUL, unless it is empty) and the file. */
static shapwise_status match_hash(FILE *file, const char *path, const char *prefix,
                                  const char *etag, const sw_work *work, bool *matches,
                                  shapwise_error *error)
{
    const sw_work checking = sw_work_stage(work, "Checking the download");
    const double size = (double)size_of(file) + 1;
    unsigned char piece[1 << 16];
    char hex[2 * EVP_MAX_MD_SIZE + 1] = "";
    unsigned length = 0;
    EVP_MD_CTX *sum = EVP_MD_CTX_new();
    bool hashed = sum &&
                  EVP_DigestInit(sum, strlen(etag) == SW_SHA1_DIGITS ? EVP_sha1() : EVP_sha256()) &&
                  EVP_DigestUpdate(sum, prefix, strlen(prefix) + !!*prefix);
    shapwise_status status =
        fseeko(file, 0, SEEK_SET) == 0 ? SHAPWISE_OK : sw_fail_io(error, "read", path);

    while (hashed && status == SHAPWISE_OK && !feof(file)) {
        hashed = EVP_DigestUpdate(sum, piece, fread(piece, 1, sizeof piece, file));
        status = ferror(file) ? sw_fail_io(error, "read", path)
                              : sw_work_report(&checking, (double)ftello(file) / size, error);
    }
    if (status == SHAPWISE_OK && !(hashed && EVP_DigestFinal(sum, piece, &length)))
        status = sw_no_memory(error);
    EVP_MD_CTX_free(sum);
    for (size_t i = 0; i < length; i++)
        (void)snprintf(hex + 2 * i, 3, "%02x", piece[i]);
    *matches = strcmp(hex, etag) == 0;
    return status;
}

/* The hub's ETag is a large file's SHA-256, and a small one's git hash. A mirror's may be the plain
 * SHA-1, or no hash at all. */
static shapwise_status verify(const request *done, const char *url, const sw_http_facts *facts,
                              FILE *file, const char *path)
{
    const bool sha1 = sw_is_hash(facts->etag, SW_SHA1_DIGITS);
    const bool hashed = sha1 || sw_is_hash(facts->etag, SW_SHA256_DIGITS);
    const int64_t size = size_of(file), sent = content_length(done);
    const int64_t expected = facts->size >= 0 || sent < 0 ? facts->size : done->resumed_at + sent;
    bool matches = !hashed && size == expected;
    shapwise_status status = SHAPWISE_OK;
    char git_prefix[32];

    (void)snprintf(git_prefix, sizeof git_prefix, "blob %lld", (long long)size);
    if (sha1)
        status =
            match_hash(file, path, git_prefix, facts->etag, done->work, &matches, done->hub->error);
    if (hashed && status == SHAPWISE_OK && !matches)
        status = match_hash(file, path, "", facts->etag, done->work, &matches, done->hub->error);
    if (status != SHAPWISE_OK || matches)
        return status;
    (void)sw_remove(path);
    if (!hashed && expected < 0)
        return sw_fail(done->hub->error, SHAPWISE_IO,
                       "%s came with neither a hash nor a size, so it may be cut short, and was "
                       "dropped; use another HF_ENDPOINT, or give a folder that holds the model",
                       url);
    return sw_fail(done->hub->error, SHAPWISE_IO,
                   "%s arrived with the wrong %s, and was dropped; try again", url,
                   hashed ? "hash" : "size");
}

shapwise_status sw_http_download(const sw_hub *hub, const char *url, const sw_http_facts *facts,
                                 FILE *file, const char *path, const sw_work *work)
{
    shapwise_status status = SHAPWISE_OK;
    curl_off_t furthest = size_of(file);
    request getting;

    if (!open_request(&getting, hub, url, work))
        return sw_no_memory(hub->error);
    curl_easy_setopt(getting.curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(getting.curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(getting.curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(getting.curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(getting.curl, CURLOPT_LOW_SPEED_TIME, hub->stall_seconds);
    curl_easy_setopt(getting.curl, CURLOPT_WRITEDATA, file);
    for (int failures = 1; status == SHAPWISE_OK; failures++) {
        const CURLcode result = download_rest(&getting, file);
        const bool passing = server_is_busy(&getting) || connection_was_cut(result) ||
                             result == CURLE_OPERATION_TIMEDOUT;

        if (result == CURLE_OK)
            break;
        if (result == CURLE_WRITE_ERROR) {
            status = sw_fail_io(hub->error, "write", path);
            break;
        }
        if (size_of(file) > furthest) { /* a poor line still gets there */
            furthest = size_of(file);
            failures = 0;
        }
        if (passing && failures < ATTEMPTS)
            status = back_off(&getting, failures);
        else
            status = fail_request(&getting, result);
    }
    if (status == SHAPWISE_OK)
        status = verify(&getting, url, facts, file, path);
    close_request(&getting);
    return status;
}
#endif
