import pytest

from agent_time_machine.store.redaction.redacting import head, redact, tail

# Built here, so that no scanner takes this file for a leak.
RANDOM = "q7Zt" + "4Lm9Xc2V" * 5
KEY_BLOCK = "-----BEGIN OPENSSH PRIVATE " + "KEY-----\n{}\n-----END OPENSSH PRIVATE KEY-----"


@pytest.mark.parametrize(
    "text",
    [
        *(f"use {prefix}{RANDOM} now" for prefix in ("sk-ant-api03-", "sk_live_", "ghp_", "hf_")),
        *(
            f"use {prefix}{RANDOM}"
            for prefix in ("github_pat_", "glpat-", "xoxb-", "AIza", "ya29.")
        ),
        f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
        f"aws configure set aws_secret_access_key {RANDOM}",
        f"post to https://hooks.slack.com/services/T0/B0/{RANDOM}",
        f"git clone https://{RANDOM}@example.com/shop",
        f"curl -H 'X-Auth: Bearer {RANDOM}'",
        KEY_BLOCK.format(RANDOM),
    ],
)
def test_a_secret_is_known_by_its_shape(text):
    assert RANDOM[:12] not in redact(text)


@pytest.mark.parametrize(
    "form",
    [
        "export DB_PASSWORD={} && make",
        "PGPASSWORD={} psql",
        "STRIPE_KEY={} node pay.js",
        "SECRET_KEY_BASE={}",
        "password: {}\nuser: me",
        "the password is {} for now",
        "deploy --api-key {} --force",
        "deploy --token={}",
        "curl -u me:{} https://example.com",
        'curl -H "Authorization: Basic {}" https://example.com',
        "curl 'https://example.com/?a=1&access_token={}&b=2'",
        "psql postgres://me:{}@db/shop",
        "mysql -u root -p{} shop",
        "docker login -u me -p {} example.com",
    ],
)
def test_a_secret_is_known_by_its_name_and_the_rest_stays(form):
    assert redact(form.format("hunter2x")) == form.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    ['{"client_secret": "two words"}', "TOKEN='two words'", r'-d "{\"pass\": \"two words\"}"'],
)
def test_a_quoted_secret_goes_whole(text):
    assert "two" not in redact(text)
    assert "words" not in redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "fix the password reset, and count the tokens: it is wrong",
        "git checkout 3f786850e387550fdab836ed7e6dc881de23001b -- task-runner-configuration-loader",
        "FAILED tests/test_token.py::test_secret - assert token == 'abc'",
        "tests/test_auth.py:12: in test_token\n5 passed, 1 failed",
        'curl -H "Authorization: Bearer $TOKEN"; TOKEN=$(cat file); mkdir -p a; sort --key=2',
        "def login(password: str, token=None):",
        "--- PASS: TestTotal (0.00s)",
        "SyntaxError: Unexpected token '}' in cart.js",
    ],
)
def test_ordinary_text_is_kept(text):
    assert redact(text) == text


def test_cutting_never_leaves_a_part_of_a_secret():
    secret = f"ghp_{RANDOM}"
    for length in range(10, 70):
        assert "4Lm9" not in head(f"{'.' * 10}{secret} and more", length)
        assert "4Lm9" not in tail(f"first {secret}{'.' * 10}", length)
    assert "4Lm9" not in tail(KEY_BLOCK.format(f"{RANDOM}\n" * 60), 500)
