"""The files, symbols, tools and people that a text names."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

MAX_ENTITIES = 16
_MAX_LENGTH = 80

# Each line is one tool and its other spellings. These are recognised in lower case too, as people type them.
_SPELLINGS = """
    PostgreSQL postgres pg psql ポスグレ, Kubernetes k8s クバネティス, JavaScript js, TypeScript ts, Golang
    , Python パイソン, MongoDB mongo, Node.js nodejs, Next.js nextjs, Vue vue.js, React react.js リアクト, Elasticsearch
    , SQLite sqlite3, Redis レディス, Docker ドッカー, GitHub ギットハブ gh, Slack スラック, Excel エクセル, Rails
    , Tailwind tailwindcss, Terraform テラフォーム, macOS osx, MySQL, MariaDB, DynamoDB, Kafka, RabbitMQ, Celery
    , Sidekiq, nginx, GraphQL, gRPC, protobuf, JSON, YAML yml, TOML, CSV, npm, pnpm, yarn, pip, uv, webpack, Vite
    , ESLint, Ruff, mypy, pytest, Jest, Vitest, Playwright, Cypress, Django, Flask, FastAPI, SQLAlchemy, Alembic
    , Pydantic, NumPy, pandas, PyTorch, Kotlin, Java, Ruby, Rust, Gradle, Android アンドロイド, iOS, Linux, AWS, GCP
    , Azure, Firebase, Supabase, Prisma, Sentry, Grafana, Prometheus, Datadog, Stripe, GitLab, Jira, Figma, OAuth, JWT
"""
_TOOLS = {name.casefold(): names[0] for group in _SPELLINGS.split(",") if (names := group.split()) for name in names}

# Capitalised without being names.
_COMMON = frozenset(
    """a about actually added after agreed all also always an and answer any are as at be because before both but by can
    cause changes check context could current decision did do does don done each error every example fix fixed for from
    goal good got great has have he hello her here hey hi his how i id if in is issue it its just key last let lol me my
    never new next no not note notes now of oh ok okay on one only option or our pass perfect plan please problem reason
    redacted result results right see she should so solution sounds status step summary sure test tests thanks that the
    their then there these they this those to todo two understood update updated use user verification warning was we
    were what when where which who why will with would wow yeah yes you your""".split()  # noqa: SIM905
)
_EXTENSIONS = (
    "[cm]?[jt]sx?|pyi?|rb|go|rs|java|kts?|swift|dart|cs|c|h|[ch]pp|cc|php|exs?|scala|lua|sh|sql|html|s?css|tcss|vue"
    "|svelte|erb|mdx?|rst|txt|jsonl?|ya?ml|toml|ini|cfg|conf|env|xml|csv|lock|proto|tf|gradle|ipynb|mod|plist"
)
_FILE = re.compile(rf"(?:[\w.~@-]*/)*(?:[\w.-]*\.(?:{_EXTENSIONS})|Dockerfile|Makefile|Gemfile|\.[a-z]{{3,}})", re.A)
_SYMBOL = re.compile(
    r"\w*(?:[a-z][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]|[A-Z]{2}|[A-Za-z]{2}\d|\w\w(?:\.|::|#)[A-Za-z]\w)", re.A
)
_CANDIDATE = re.compile(
    r"https?://[!-~]+|\[REDACTED[^\]\n]{0,80}\]"
    r"|(?P<word>(?<![A-Za-z0-9_])[~./]{0,3}[A-Za-z_](?:[A-Za-z0-9_]|(?:[./#@-]|::|/\.)(?=[A-Za-z0-9_]))*)"
    r"|(?P<person>(?<![一-龥ァ-ー])[一-龥ァ-ー]{2,6}+)(?=さん|くん|氏)|(?P<kana>[ァ-ー]{3,})"
)
_JAPANESE = re.compile("[ぁ-ー一-龥]")
_SEPARATORS = re.compile(r"[\s_\-`]|\(\)$")


def find_entities(text: str, paths: Sequence[str] = ()) -> tuple[str, ...]:
    """In order of appearance, one spelling each. `paths` are files that were touched rather than named."""
    found: dict[str, str] = {}
    for name in (*_names(unicodedata.normalize("NFKC", text)), *map(_short_path, paths)):
        if len(found) == MAX_ENTITIES:
            break
        if 1 < len(name) <= _MAX_LENGTH and (key := entity_key(name)):
            found.setdefault(key, name)
    return tuple(found.values())


@lru_cache(maxsize=50_000)
def entity_key(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).casefold().strip("` /").rpartition("/")[2]
    return _SEPARATORS.sub("", _TOOLS.get(name, name).casefold())


def _short_path(path: str) -> str:
    return "/".join(path.split("/")[-2:]) if path.startswith(("/", "~")) else path


def _names(text: str) -> Iterator[str]:
    for match in _CANDIDATE.finditer(text):
        if word := match["word"]:
            if len(word) <= _MAX_LENGTH:
                start, end = match.span()
                yield from _named_by(word, text[max(start - 4, 0) : start], text[end : end + 2])
        elif match["person"]:
            yield match["person"]
        elif match["kana"] in _TOOLS:
            yield _TOOLS[match["kana"]]


def _named_by(word: str, before: str, after: str) -> Iterator[str]:
    folded = word.casefold()
    if folded in _TOOLS:
        yield _TOOLS[folded]
    elif _FILE.fullmatch(word):
        yield _short_path(word)
    elif folded in _COMMON or "/" in word:
        return
    elif _SYMBOL.match(word) or (before.endswith("`") and after.startswith(("`", "("))):
        yield word
    elif len(word) > 2 and _JAPANESE.search(before[-2:] + after):
        yield word  # Japanese keeps Latin letters for names
    elif word[0].isupper() and len(word) > 2:
        opens_sentence = not before.rstrip(' *"(#-')[-1:].isalnum() and "," not in before
        if not opens_sentence or after.startswith((":", "'s", "’s")):
            yield word
