#include <string.h>

#include "base/hash.h"
#include "support/check.h"

static void assert_digest(const char *text, size_t size, const char *expected)
{
    char digest[SW_DIGEST_SIZE];

    assert_int_equal(sw_digest(text, size, digest, &test_error), SHAPWISE_OK);
    assert_string_equal(digest + strlen("sha256:"), expected);
}

/* One block, padding that spills into a second, and many blocks. */
static void digests_are_those_of_fips_180(void **state)
{
    static char million[1000000];

    (void)state;
    assert_digest("abc", 3, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_digest("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq", 56,
                  "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
    memset(million, 'a', sizeof million);
    assert_digest(million, sizeof million,
                  "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(digests_are_those_of_fips_180)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
