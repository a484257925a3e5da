"""The built-in rules, read from the files in rules/."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

GROUPS = {
    "ai": "AI providers",
    "cloud": "Cloud",
    "source": "Source control and CI",
    "payments": "Payments and commerce",
    "messaging": "Messaging",
    "vendors": "Other vendors",
    "databases": "Database URLs",
    "keys": "Private keys and signed tokens",
    "general": "Passwords and other credentials",
    "personal": "Personal data",
    "custom": "Your patterns",
}
CATALOGUE = "vendor_catalogue"  # stands for all of Kingfisher's rules
TYPED = "purged_value"  # the rule of a value that the user named
_FILES = [Path(__file__).with_name("rules") / f"{name}.toml" for name in ("vendors", "credentials", "personal")]
_ANY_SECRET = "Change it wherever it was issued, then update what uses it."


@dataclass(frozen=True, slots=True)
class Form:
    """One way in which a rule's secrets are written."""

    rule: str
    pattern: str
    check: str
    hint: str = ""  # a cheaper pattern; this one runs only on a text that the hint matches
    certain: bool = True


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    title: str
    group: str
    revoke: str
    forms: tuple[Form, ...] = ()
    examples: tuple[str, ...] = ()  # «» mark the secret, and {alnum:20} stands for 20 random letters and digits


@cache
def rules() -> dict[str, Rule]:
    found = {}
    for path in _FILES:
        tables = tomllib.loads(path.read_text(encoding="utf-8"))
        parts = tables.pop("parts", {})
        for name, table in tables.items():
            written = table.get("forms", [table] if "pattern" in table else [])
            made = tuple(_form(name, table | form, parts) for form in written)
            revoke = table.get("revoke", _ANY_SECRET)
            found[name] = Rule(name, table["title"], table["group"], revoke, made, tuple(table.get("examples", ())))
    return found


def _form(rule: str, table: dict[str, str], parts: dict[str, str]) -> Form:
    pattern, hint = (
        re.sub(r"<<(\w+)>>", lambda part: parts[part[1]], table.get(key, "")) for key in ("pattern", "hint")
    )
    return Form(rule, pattern, table.get("check", "token"), hint, bool(table.get("certain", True)))


@cache
def forms() -> tuple[Form, ...]:
    return tuple(form for rule in rules().values() for form in rule.forms)


def rule_named(name: str) -> Rule:
    """Also describes the rules that are not listed: the vendor catalogue's, and the user's own."""
    if name == TYPED:
        return Rule(name, "Value that you purged", "custom", _ANY_SECRET)
    return rules().get(name) or Rule(name, name.replace("_", " ").capitalize(), "vendors", _ANY_SECRET)


@cache
def signature() -> str:
    """Changes with the rules, so that files are scanned again after an upgrade."""
    from zlib import crc32

    sources = [*_FILES, *sorted(Path(__file__).with_name("detect").glob("*.*"))]
    return f"{crc32(b''.join(path.read_bytes() for path in sources)):x}"
