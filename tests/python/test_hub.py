"""Downloads, against a hub of our own on the loopback interface."""

import contextlib
import hashlib
import json
import os
import resource
import signal
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import shapwise

COMMIT = "c0ffee" * 6 + "1234"
WEIGHTS = "model.safetensors"


def tag(name, content):
    if name.endswith(".safetensors"):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", sent=None, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            for item in value if isinstance(value, list) else [value]:
                self.send_header(name.replace("_", "-"), str(item))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:sent])

    def do_GET(self):
        hub, name = self.server, self.path.rsplit("/", 1)[1]
        hub.requests.append((self.command, name, dict(self.headers)))
        hub.times.setdefault((self.command, name), []).append(time.monotonic())
        faults = hub.faults.get((self.command, name))
        fault = faults.pop(0) if faults else None
        if isinstance(fault, int):
            return self.answer(fault)
        if isinstance(fault, dict):
            return self.answer(**fault)
        if self.path.startswith("/old/"):
            return self.answer(307, Location=hub.prefix + self.path.replace("/old/", "/acme/"))
        if not self.path.startswith("/acme/tiny/resolve/"):
            return self.answer(401, X_Error_Code="RepoNotFound")
        if name not in hub.files:
            return self.answer(404, X_Error_Code="EntryNotFound", X_Repo_Commit=COMMIT)
        content = hub.files[name]
        facts = {"X_Repo_Commit": hub.commit, "X_Linked_Etag": f'"{hub.tag(name, content)}"'}
        if hub.store and name == WEIGHTS:
            return self.answer(302, Location=hub.store + self.path, ETag='W/"other"', **facts)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.resumes else 0
        if start:
            facts["Content_Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        body = content[::-1] if fault == "damage" else content[start:]
        sent = 1000 if fault in ("cut", "stall") else None
        with contextlib.suppress(ConnectionError):  # the client may hang up
            self.answer(206 if start else 200, body, sent, **facts)
            if fault == "stall":
                hub.stalled.set()
                self.rfile.read(1)
        return None

    do_HEAD = do_GET


@pytest.fixture
def serve(checkpoints):
    servers = []

    def start(folder="distilbert", tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.files = {path.name: path.read_bytes() for path in (checkpoints / folder).iterdir()}
        server.requests, server.faults, server.store = [], {}, None
        server.times, server.resumes, server.stalled = {}, True, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.prefix, server.tag, server.commit = "", tag, COMMIT
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http:", "https:")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def environment(hub, folder):
    settings = {"HF_ENDPOINT": hub.url + "/", "HF_HUB_CACHE": "$PLACE/hub", "HF_HOME": str(folder)}
    settings |= {"PLACE": str(folder), "HF_HUB_OFFLINE": "0", "no_proxy": "*"}
    settings |= {"HF_TOKEN": "", "HUGGING_FACE_HUB_TOKEN": ""}
    return settings | {"HF_TOKEN_PATH": str(folder / "token")}


@pytest.fixture
def predict(command, tmp_path):
    def run(hub, name="acme/tiny", *more, **env):
        words = ["predict", "--model", name, "--text", "fun", *more]
        return command(*words, env=environment(hub, tmp_path) | env)

    return run


@pytest.fixture
def expected(command, checkpoints):
    return command("predict", "--model", checkpoints / "distilbert", "--text", "fun").stdout


def downloads(hub, name=WEIGHTS):
    return [headers for method, file, headers in hub.requests if (method, file) == ("GET", name)]


def test_the_cache_has_huggingface_hubs_layout(serve, predict, expected, tmp_path):
    hub = serve()
    assert predict(hub).stdout == expected
    cache = tmp_path / "hub" / "models--acme--tiny"
    assert (cache / "refs" / "main").read_text() == COMMIT
    link = cache / "snapshots" / COMMIT / WEIGHTS
    assert str(link.readlink()) == f"../../blobs/{tag(WEIGHTS, hub.files[WEIGHTS])}"
    assert link.read_bytes() == hub.files[WEIGHTS]
    assert (cache / ".no_exist" / COMMIT / "tokenizer.json").exists()
    hub.requests.clear()
    assert predict(hub).stdout == expected
    assert [request[:2] for request in hub.requests] == [("HEAD", "config.json")]


def test_shards_are_fetched(serve, predict):
    assert len(json.loads(predict(serve("roberta")).stdout)["outputs"]) == 3


def test_the_cache_serves_offline_and_without_a_network(serve, predict, expected):
    hub = serve()
    assert "HF_HUB_OFFLINE" in predict(hub, HF_HUB_OFFLINE="Yes").stderr
    predict(hub)
    hub.requests.clear()
    assert predict(hub, HF_HUB_OFFLINE="Yes").stdout == expected
    assert not hub.requests
    hub.shutdown()
    hub.server_close()
    assert predict(hub).stdout == expected
    assert "check the network" in predict(hub, "acme/other").stderr


def ranges(hub):
    return [headers.get("Range") for headers in downloads(hub)]


def test_a_cut_download_resumes_for_as_long_as_it_advances(serve, predict, expected):
    hub = serve()
    hub.faults["GET", WEIGHTS] = ["cut"] * 6
    assert predict(hub).stdout == expected
    assert ranges(hub) == [None] + [f"bytes={n}000-" for n in range(1, 7)]


def test_a_download_starts_again_where_the_server_cannot_resume(serve, predict, expected):
    hub = serve()
    hub.faults["GET", WEIGHTS], hub.resumes = ["cut"], False
    assert predict(hub).stdout == expected
    assert ranges(hub) == [None, "bytes=1000-", None]


def test_a_download_resumes_after_a_full_disk(serve, predict, expected, command, tmp_path):
    hub = serve()
    run = subprocess.run(
        [command.path, "info", "--model", "acme/tiny"],
        env=os.environ | environment(hub, tmp_path),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        capture_output=True,
        text=True,
    )
    assert "File too large" in run.stderr
    assert predict(hub).stdout == expected
    assert ranges(hub) == [None, "bytes=50000-"]


def test_a_stalled_download_is_cancelled_and_resumes(serve, tmp_path, monkeypatch):
    hub = serve()
    hub.faults["GET", WEIGHTS] = ["stall"]
    for name, value in environment(hub, tmp_path).items():
        monkeypatch.setenv(name, value)

    def press_ctrl_c():
        if hub.stalled.wait(30):
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    threading.Thread(target=press_ctrl_c).start()
    with pytest.raises(KeyboardInterrupt):
        shapwise.Explainer("acme/tiny")
    assert shapwise.Explainer("acme/tiny").info["model_id"] == COMMIT
    assert ranges(hub) == [None, "bytes=1000-"]


def test_a_busy_server_is_asked_again_after_longer_and_longer_waits(serve, predict, expected):
    hub = serve()
    hub.faults["HEAD", "config.json"] = [{"status": 429, "Retry_After": 1}]
    hub.faults["GET", WEIGHTS] = [503, 429]
    assert predict(hub).stdout == expected
    asked, again = hub.times["HEAD", "config.json"]
    first, second, third = hub.times["GET", WEIGHTS]
    assert (again - asked >= 1, second - first >= 0.2, third - second >= 0.4) == (True,) * 3


def test_a_server_that_stays_busy_is_given_up(serve, predict):
    hub = serve()
    hub.faults["GET", WEIGHTS] = [500] * 9
    assert "status 500; try again later" in predict(hub).stderr
    assert len(downloads(hub)) == 5


@pytest.mark.parametrize("name", [WEIGHTS, "vocab.txt"])
def test_a_wrong_hash_is_refused_and_not_kept(serve, predict, expected, name):
    hub = serve()
    hub.faults["GET", name] = ["damage"]
    assert "wrong hash" in predict(hub).stderr
    assert predict(hub).stdout == expected


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])  # another name; only another port
def test_the_token_stays_with_the_hub(serve, predict, expected, tmp_path, host):
    hub, store = serve(), serve()
    hub.store = store.url.replace("127.0.0.1", host)
    (tmp_path / "token").write_text(" secret\n")
    assert predict(hub, "old/tiny", HF_TOKEN_PATH="").stdout == expected
    assert {headers.get("Authorization") for *_, headers in hub.requests} == {"Bearer secret"}
    assert [headers.get("Authorization") for *_, headers in store.requests] == [None]


def test_the_token_does_not_follow_an_answer_with_two_locations(serve, predict):
    hub, other = serve(), serve()
    path = "/acme/tiny/resolve/main/config.json"
    hub.faults["HEAD", "config.json"] = [{"status": 307, "Location": [other.url + path, path]}]
    assert "does not answer as a model hub" in predict(hub, HF_TOKEN="secret").stderr
    assert not other.requests


def test_processes_share_one_download(serve, predict, expected):
    hub = serve()
    hub.faults["GET", WEIGHTS] = ["cut"]  # the first one pauses while it holds the lock
    with ThreadPoolExecutor() as pool:
        assert {run.stdout for run in pool.map(predict, [hub] * 3)} == {expected}
    assert len(downloads(hub)) == 2


def test_refusals_name_the_remedy(serve, predict):
    hub = serve()
    assert "check the name, or set HF_TOKEN" in predict(hub, "acme/nothing").stderr
    for code, remedy in [
        ("GatedRepo", "accept its terms"),
        ("RevisionNotFound", "check --revision"),
        ("EntryNotFound", "choose a transformers checkpoint"),
    ]:
        hub.faults["HEAD", "config.json"] = [{"status": 404, "X_Error_Code": code}]
        assert remedy in predict(hub, "acme/tiny", "--revision=v2").stderr
    hub.files["pytorch_model.bin"] = hub.files.pop(WEIGHTS)
    assert "save_pretrained" in predict(hub).stderr


def test_an_unknown_architecture_is_refused_before_its_weights(serve, predict):
    hub = serve()
    hub.files["config.json"] = b'{"model_type": "gpt2"}'
    assert "gpt2" in predict(hub).stderr
    assert not downloads(hub)


def test_a_redirect_may_name_the_hub_in_full(serve, predict, expected):
    hub = serve()
    hub.prefix = hub.url.upper()
    assert predict(hub, "old/tiny", HF_TOKEN="secret").stdout == expected
    assert {headers.get("Authorization") for *_, headers in hub.requests} == {"Bearer secret"}


@pytest.mark.parametrize("request_", [("HEAD", "config.json"), ("GET", WEIGHTS)])
def test_a_rate_limit_is_waited_out(serve, predict, expected, request_):
    hub = serve()
    hub.faults[request_] = [{"status": 429, "RateLimit": '"resolvers"; r=0; t=0'}]
    assert predict(hub).stdout == expected
    asked, again = hub.times[request_]
    assert again - asked >= 1


def test_a_long_pause_is_named_and_not_sat_out(serve, predict):
    hub = serve()
    hub.faults["HEAD", "config.json"] = [{"status": 429, "Retry_After": 7200}]
    assert "a pause of 7200 seconds" in predict(hub).stderr


@pytest.mark.parametrize("name", ["config.json", "added_tokens.json"])
def test_a_cached_model_does_not_wait_for_a_failing_hub(serve, predict, expected, tmp_path, name):
    hub = serve()
    predict(hub)
    for mark in tmp_path.glob("hub/*/.no_exist/*/*"):
        mark.unlink()
    hub.requests.clear()
    hub.faults["HEAD", name] = [{"status": 429, "RateLimit": '"resolvers";r=0;t=200'}] * 9
    assert predict(hub).stdout == expected
    assert len(hub.faults["HEAD", name]) == 8
    assert hub.requests[-1][1] == name


def test_a_failed_update_spares_the_cached_model(serve, predict, expected, tmp_path):
    hub = serve()
    predict(hub)
    hub.commit = "f" * 40
    hub.files[WEIGHTS] += b" "
    hub.faults["GET", WEIGHTS] = ["damage"]
    assert "wrong hash" in predict(hub).stderr
    assert predict(hub, HF_HUB_OFFLINE="1").stdout == expected
    hub.files[WEIGHTS] = hub.files[WEIGHTS][:-1]
    assert predict(hub).stdout == expected
    assert (tmp_path / "hub/models--acme--tiny/refs/main").read_text() == hub.commit


@pytest.mark.parametrize(
    "etag", [lambda _, content: hashlib.sha1(content).hexdigest(), lambda *_: "same/for+all=="]
)
def test_a_mirror_may_have_other_etags(serve, predict, expected, etag):
    hub = serve()
    hub.tag = etag
    assert predict(hub).stdout == expected


def test_a_file_without_a_hash_is_kept_only_at_its_size(serve, predict, expected):
    hub = serve()
    hub.tag = lambda name, _: name
    short = {"status": 200, "body": hub.files["vocab.txt"][:99], "Content_Length": []}
    hub.faults["GET", "vocab.txt"] = [short] * 2
    assert "wrong size" in predict(hub).stderr
    hub.faults["HEAD", "vocab.txt"] = [{"status": 200, "ETag": "v1", "Content_Length": []}]
    assert "neither a hash nor a size" in predict(hub).stderr
    assert predict(hub).stdout == expected


def test_certificates_come_from_the_environment(serve, predict, expected, tmp_path):
    key, folder = tmp_path / "key.pem", tmp_path / "trusted"
    folder.mkdir()
    file = folder / "hub.pem"
    words = "req -x509 -newkey ed25519 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *words.split(), "-keyout", key, "-out", file], check=True)
    subprocess.run(["openssl", "rehash", folder], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file, key)
    hub = serve(tls=tls)
    names = ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]
    unset = dict.fromkeys(names, "")
    assert "SSL_CERT_FILE" in predict(hub, **unset).stderr
    for number, name in enumerate(names):  # each wins over those after it
        env = unset | dict.fromkeys(names[number:], str(tmp_path / "gone"))
        env |= {name: str(folder if "DIR" in name else file), "HF_HUB_CACHE": f"$PLACE/{name}"}
        assert predict(hub, **env).stdout == expected


@pytest.mark.parametrize("place", ["refs/main", f"snapshots/{COMMIT}/{WEIGHTS}"])
def test_no_output_overwrites_the_cache(serve, predict, expected, tmp_path, place):
    hub = serve()
    predict(hub)
    file = (tmp_path / "hub/models--acme--tiny" / place).resolve()
    assert "would overwrite" in predict(hub, "acme/tiny", "--output", file).stderr
    assert predict(hub, HF_HUB_OFFLINE="1").stdout == expected
