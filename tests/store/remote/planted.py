"""Keys of the right shapes, drawn at random so that none stands in the repository."""

import base64
import random
import string

LETTERS = string.ascii_letters + string.digits


def keys(seed=0):
    """For each kind: a line that holds one, and the secret part of that line."""
    dice = random.Random(seed)

    def draw(length, alphabet=LETTERS):
        return "".join(dice.choices(alphabet, k=length))

    def hexes(length):
        return draw(length, "0123456789abcdef")

    def encoded(text):
        return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")

    def pem(kind):
        body = "\n".join(base64.b64encode(dice.randbytes(48)).decode() for _ in range(6))
        return f"-----BEGIN {kind} PRIVATE KEY-----\n{{}}\n-----END {kind} PRIVATE KEY-----", body

    digits = string.digits
    header, claims = encoded('{"alg":"HS256","typ":"JWT"}'), encoded(f'{{"sub":"{draw(9)}"}}')
    shapes = {
        "github": ("use ghp_{}", draw(36)),
        "github fine-grained": ("use github_pat_{}", f"{draw(22)}_{draw(59)}"),
        "gitlab": ("use glpat-{}", draw(20)),
        "openai": ("use sk-proj-{}", f"{draw(74)}T3BlbkFJ{draw(74)}"),
        "anthropic": ("use sk-ant-api03-{}AA", draw(93)),
        "openrouter": ("use sk-or-v1-{}", hexes(64)),
        "aws id": ("use AKIA{}", draw(16, string.ascii_uppercase + "234567")),
        "aws secret": ("aws_secret_access_key = {}", draw(40, LETTERS + "/+")),
        "google": ("use AIza{}", draw(35)),
        "slack": ("use xoxb-{}", f"{draw(12, digits)}-{draw(13, digits)}-{draw(24)}"),
        "slack webhook": (
            "https://hooks.slack.com/services/{}",
            f"T{draw(8).upper()}/B{draw(10).upper()}/{draw(24)}",
        ),
        "discord webhook": (f"https://discord.com/api/webhooks/{draw(18, digits)}/{{}}", draw(68)),
        "stripe": ("use sk_live_{}", draw(24)),
        "sendgrid": ("use SG.{}", f"{draw(22)}.{draw(43)}"),
        "telegram": (f"the bot is {draw(10, digits)}:AA{{}}", draw(33)),
        "hugging face": ("use hf_{}", draw(34, string.ascii_letters)),
        "npm": ("use npm_{}", draw(36)),
        "age": ("AGE-SECRET-KEY-1{}", draw(58, "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L")),
        "jwt": (f"use {header}.{claims}.{{}}", draw(43)),
        "rsa": pem("RSA"),
        "openssh": pem("OPENSSH"),
        "database url": ("postgres://app:{}@db.internal/shop", f"{draw(14)}7K"),
        "password in yaml": ("password: {}", f"{draw(10)}4Q!"),
        "connection string": ("Server=db;Password={};Pooling=true", f"{draw(10)}4Q"),
        "password in prose": ("The password for the NAS is {}.", f"{draw(10)}4Q"),
        "api key in the shell": ("export SERVICE_API_KEY={}", hexes(32)),
        "secret in json": ('  "client_secret": "{}",', draw(40)),
        "token in markdown": ("- **Token:** `{}`", draw(32)),
        "token in a query": ("https://api.internal/v1?token={}&page=2", draw(32)),
        "bearer": ("Authorization: Bearer {}", draw(40)),
        "basic": ("Authorization: Basic {}", encoded(f"app:{draw(20)}")),
    }
    return {kind: (line.replace("{}", part), part) for kind, (line, part) in shapes.items()}
