"""What is a secret and what is none. Every key here is made up."""

import base64
import json
import math
import pickle
import random
import string
from dataclasses import make_dataclass
from types import MappingProxyType
from urllib.parse import quote_plus

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import evstore
from evstore.secrets import HIDDEN, Secrets, without_model_keys

VALUE = "q7Zr2mKx9Lp4Vb8Nw3Tj"


def made_up(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def secrets(**options):
    return Secrets(warn=lambda _: None, **options)


@pytest.mark.parametrize(
    "name",
    [
        *("SECRET_KEY", "PGPASSWORD", "LLM_KEY", "AZURE_STORAGE_KEY", "GITHUB_TOKEN", "MYSQL_PWD", "DB_PASS"),
        *("OPENAI_API_KEY_2", "SECRET_KEY_BASE", "ACME_KEY", "ACME_TOKEN", "GH_PAT", "myApiKey"),
        *("SMTP_PW", "MYTOKEN", "PRIVKEY", "PASSCODE", "CLIENT_SECRET_VALUE"),
    ],
)
def test_a_variable_under_a_secrets_name_is_hidden_wherever_it_stands(monkeypatch, name):
    monkeypatch.setenv(name, VALUE)
    assert secrets().hide(f"got é{VALUE}, twice: {VALUE}") == f"got é{HIDDEN}, twice: {HIDDEN}"
    assert secrets().find(VALUE.encode()) == f"the value of {name}"


@pytest.mark.parametrize(
    "value", ["postgres://me:{}@db/x", "redis://:{}@db", "https://db/?a=1&token={}", "Host=db;Password={};"]
)
def test_a_password_inside_a_variable_is_hidden_wherever_it_stands(monkeypatch, value):
    monkeypatch.setenv("DATABASE_URL", value.format(VALUE))
    assert secrets().hide(f"as {VALUE}") == f"as {HIDDEN}"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("EOS_TOKEN", "<|endoftext|>"),
        ("MY_TOKEN", "<|im_start|>assistant"),
        ("OPENAI_API_KEY", "anything"),
        ("OPENAI_API_KEY", "not-needed"),
        ("PGPASSWORD", "postgres"),
        ("METRIC_KEY", "top1_accuracy"),
        ("CACHE_KEY", "3f2a9c1d4e5b6a7f8091a2b3c4d5e6f7"),
        ("TOKENIZERS_PARALLELISM", "false"),
        ("API_KEY_FILE", "/run/secrets/key"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/account.json"),
        ("PWD", "/home/me/x8f3k2j4h5"),
        ("MAX_TOKENS", "100000000"),
    ],
)
def test_a_variable_that_is_plainly_no_secret_is_left_alone(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert secrets().find(f'STOP = "{value}"') is None


@pytest.mark.parametrize("spelt", [json.dumps, repr, quote_plus])
def test_a_secret_is_hidden_as_json_python_and_an_address_write_it(monkeypatch, spelt):
    monkeypatch.setenv("PGPASSWORD", password := 'pa"ss\\w0rd&é 12')
    assert secrets().hide(spelt(password)).strip("'\"") == HIDDEN


def test_a_password_like_a_word_is_hidden_under_its_name_alone(monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "swordfish")
    assert secrets().hide("PGPASSWORD=swordfish\na swordfish") == f"PGPASSWORD={HIDDEN}\na swordfish"


@pytest.mark.parametrize(
    ("prefix", "length", "alphabet"),
    [
        *((prefix, 48, None) for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "gsk_", "xoxb-", "sk_live_")),
        ("ghp_", 36, None),
        ("AIza", 35, None),
        ("glpat-", 20, None),
        ("hf_", 34, string.ascii_letters),
        ("sk-or-v1-", 64, "0123456789abcdef"),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.", 43, None),
        ("AKIA", 16, string.ascii_uppercase + "234567"),
    ],
)
def test_a_key_of_a_known_shape_needs_no_name(prefix, length, alphabet):
    hider = secrets()
    for seed in range(200):
        key = prefix + made_up(length, alphabet or string.ascii_letters + string.digits, seed)
        assert hider.hide(f'f("{key}") \\n{key}') == f'f("{HIDDEN}") \\n{HIDDEN}'


def test_a_private_key_is_hidden_whole():
    body = "\n".join(made_up(64, seed=line) for line in range(5))
    key = "-----{} RSA PRIVATE KEY-----"
    assert secrets().hide(f"a\n{key.format('BEGIN')}\n{body}\n{key.format('END')}\nb") == f"a\n{HIDDEN}\nb"


@pytest.mark.parametrize(
    "text",
    [
        "API_KEY={}",
        'client = Client(api_key="{}")',
        "api_key: str = '{}'",
        '{{"password": "{}"}}',
        '"{{\\"token\\": \\"{}\\"}}"',
        "  secret: {}\n",
        "curl -H 'Authorization: Bearer {}'",
        "tool --api-key {} --fast",
        "Incorrect API key provided: {}",
        "GET /v1?key={}&x=1",
        "https://{}@git.example/repo",
    ],
)
def test_a_value_under_a_secrets_name_in_a_text(text):
    assert secrets().hide(text.format(VALUE)) == text.format(HIDDEN)


@pytest.mark.parametrize(
    "text",
    [
        "sk-learn-gradient-boosting-classifier",
        "task-0123456789abcdef0123456789",
        "hf_hub_download_with_retries_and_backoff(x)",
        "hf_AutoModelForSequenceClassificationHead",
        "uint64_t key = 0x9E3779B97F4A7C15ULL; seed_key = 0x9E3779B97F4A7C15;",
        'key = "0123456789abcdefghijklmnopqrstuv"',
        "password = args.password; api_key=os.environ['OPENAI_API_KEY']; token = next_token(stream)",
        'api_key="YOUR_API_KEY"; secret = "hello"; token = "IDENTIFIER"; password = f"{password}"',
        "postgres://user:password@localhost and ssh://git@example.org and http://host:80?to=me@example.org",
        "AKIAIOSFODNN7EXAMPLE",
    ],
)
def test_text_that_only_resembles_a_secret_stays(text):
    assert secrets().hide(text) is text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("src/.env", "\ufeffexport SERVICE_TOKEN='{}' # mine\r\n"),
        (".env.local", "A=1\nKEY={}"),
        ("conf/app.yaml", "db:\n  password: {}\n"),
        ("settings.json", '{{"judge": {{"apiKey": "{}"}}}}'),
        ("evaluator.py", 'JUDGE_KEY = "{}"'),
        ("key.txt", "{}\n"),
        (".netrc", "machine example.org login me password {}\n"),
        (".pgpass", "db:5432:x:me:{}\n"),
    ],
)
def test_a_key_in_a_file_of_the_task_is_hidden_wherever_it_stands(tmp_path, name, text):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text.format(VALUE))
    assert secrets(folder=tmp_path).hide(f"401 for {VALUE}") == f"401 for {HIDDEN}"


@pytest.mark.parametrize(
    "given_settings",
    [
        {"llm": [{"auth": {"apiKey": "hunter2"}}]},
        {"api_keys": {"openai": VALUE}},
        {"llm": {"key": VALUE}, "note": f"uses {VALUE}"},
        {"argv": ["train.py", "--password", "hunter2"]},
        {"command": "train.py --password hunter2 --fast"},
        {"headers": [("Authorization", "Basic hunter2")]},
        {"dsn": "host=db password=hunter2"},
        {"url": "http://me:hunter2@host"},
        {"auth": ("me", "hunter2")},
        {"env": [{"name": "API_KEY", "value": "hunter2"}]},
        {"env": [["PASSWORD", "hunter2"]]},
        {"credentials": {"user": "me", "pw": "hunter2"}},
        {"secrets": {"db": "hunter2"}},
        {"odbc": "Server=db;Pwd=hunter2;"},
        {"base_url": f"http://host/v1?code={VALUE}"},
        {"argv": [f"--base-url=http://host/{VALUE}/v1"]},
        {"argv": ["--base-url", f"http://me:a/{VALUE}@host/v1"]},
    ],
)
def test_secrets_in_settings(given_settings):
    stored = repr(secrets().hide_settings(given_settings))
    assert HIDDEN in stored
    assert "hunter2" not in stored and VALUE not in stored


def test_ordinary_settings_stay_and_stay_different():
    ordinary = {
        "eos_token": "</s>", "token": "word", "sort_key": "val_loss", "key": "C major", "max_tokens": 10**6,
        "use_auth_token": True, "api_key": "EMPTY", "api_key_env": "OPENAI_API_KEY", "secret": 42,
        "model": "sk-learn-random-forest-v2", "commit": made_up(40, "0123456789abcdef"), "pass": "inline",
        "split_key": "fold3of10seed42", "first_pass": "h264qp23crf", "base_url": "http://host:80/v1beta2/@a",
        "credentials": {"user": "me", "region": "us-east-1"}, "pair": ["ADAM", "fast"], "pw": "pbe",
        "auth": ["basic", "oauth"],
    }  # fmt: skip
    assert secrets().hide_settings(ordinary) == ordinary
    odd = {"a": math.inf, "b": -math.inf, None: {10, 9}, (1, 2): "\udce9"}
    assert secrets().hide_settings(odd) == {"a": "inf", "b": "-inf", "null": [9, 10], "[1,2]": "\udce9"}


def test_what_is_hidden_is_said_once_and_never_shown_or_sent(monkeypatch):
    monkeypatch.setenv("SECRET_KEY", VALUE)
    told = []
    hider = Secrets(warn=told.append)
    assert [hider.hide_value({"a": [VALUE, 1]}) for _ in "12"] == [{"a": [HIDDEN, 1]}] * 2
    assert told == ["A secret is stored as [hidden]: the value of SECRET_KEY."]
    assert VALUE.encode() not in pickle.dumps(hider)


def test_model_keys_leave_the_environment_under_any_name():
    kept = {"PATH": "/bin", "HF_HOME": "/models", "SSH_AUTH_SOCK": "/s", "OPENAI_MAX_TOKENS": "9"}
    keys = {"OPENAI_API_KEY": VALUE, "ANTHROPIC_AUTH_TOKEN": "x", "COPY": f"Bearer {VALUE}", "MINE": "y"}
    assert without_model_keys(kept | keys, ["MINE"]) == kept


NAMES = st.sampled_from(["key", "token", "eos_token", "sort_key", "pass", "keys", "tokens", "lr"])
WORDS = st.lists(
    st.sampled_from(["sk", "hf", "key", "token", "loss", "top1", "val", "learn", "é", "42"]), max_size=8
).flatmap(
    lambda words: st.sampled_from(["-", "_", " ", ".", "/", ": ", " = "]).map(lambda by: by.join(words))
)
PLAIN = st.recursive(
    WORDS
    | st.integers(-(2**53), 2**53)
    | st.booleans()
    | st.none()
    | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(NAMES, PLAIN) | st.dictionaries(st.text(max_size=2), st.text(max_size=30)))
def test_all_that_is_no_secret_comes_back_exactly(values):
    hider = Secrets(warn=pytest.fail)
    assert hider.hide_settings(values) == values
    assert hider.hide_value(values) is values


@given(st.text(), st.text(), st.binary())
def test_a_secret_goes_and_all_around_it_stays(before, after, data):
    hider = secrets(known=[VALUE])
    assert hider.hide(f"{before} {VALUE} {after}") == f"{before} {HIDDEN} {after}"
    assert hider.hide_bytes(data + VALUE.encode()) == data + HIDDEN.encode()


@pytest.mark.parametrize("inner", ["+AIza", "/AKIA", "+ABSK", "/LTAI", "-sk-", "_hf_"])
def test_encoded_data_that_holds_a_prefix_by_chance_stays(inner):
    text = made_up(30) + inner + made_up(16, string.ascii_uppercase) + "+" + made_up(200)
    assert secrets().hide(text) is text


def test_binary_data_that_resembles_an_address_by_chance_stays():
    dice = random.Random(0)
    data = b"".join(b"://" + dice.randbytes(100) for _ in range(5000))
    assert secrets().hide_bytes(data) is data
    assert secrets().hide_bytes(data + b"\0ftp://me:hunter2@db") == data + b"\0ftp://me:[hidden]@db"


def test_a_secret_beside_a_blob_is_still_found():
    blob = base64.b64encode(random.Random(0).randbytes(30_000)).decode()
    text = f"{blob} API_KEY={{0}} {blob}\ntoken: {{0}}"
    assert secrets().hide(text.format(VALUE)) == text.format(HIDDEN)


def test_a_secret_is_found_in_each_container_that_a_content_may_have():
    call = make_dataclass("Call", ["api_key", "n"])
    content = [call(VALUE, 1), {VALUE}, bytearray(VALUE.encode()), MappingProxyType({"a": (VALUE,)})]
    hidden = [{"api_key": HIDDEN, "n": 1}, {HIDDEN}, HIDDEN.encode(), {"a": (HIDDEN,)}]
    assert secrets(known=[VALUE]).hide_value(content) == hidden


ATOMS = WORDS | st.text() | st.binary() | st.integers() | st.floats(allow_nan=False) | st.booleans()
CONTENTS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.lists(inner | st.none(), max_size=3),
        st.tuples(inner, inner),
        st.frozensets(ATOMS, max_size=2),
        st.dictionaries(NAMES | st.integers(), inner, max_size=3),
    ),
    max_leaves=6,
)


@settings(max_examples=4, phases=[Phase.generate])
@given(st.dictionaries(NAMES, PLAIN), st.lists(CONTENTS, min_size=20, max_size=20))
def test_a_recorded_run_comes_back_but_for_its_secrets(tmp_path_factory, values, contents):
    db = tmp_path_factory.mktemp("recorded") / "run.duckdb"
    with (
        pytest.warns(UserWarning, match="secret"),
        evstore.record(db, settings=values | {"api_key": VALUE}) as run,
    ):
        ids = [run.draw(measures={"loss": 1}, content=one).id for one in (*contents, f"f('{VALUE}')")]
    with evstore.open(db) as store:
        assert [store.content(id) for id in ids] == [*contents, f"f('{HIDDEN}')"]
        stored = json.loads(store.runs["settings"].item())
    assert {name: stored[name] for name in (*values, "api_key")} == values | {"api_key": HIDDEN}
