"""Which model the options and the environment name, and so where text goes."""

import ipaddress
import os
import shutil
from dataclasses import dataclass
from urllib.parse import urlsplit

from engine.errors import HindsightError
from engine.home import Home
from engine.llm.options import LlmOptions, checked_url, load_options

LOCAL_ONLY = "local only"
CLAUDE_CODE = "claude-code"
# litellm's name for a vendor, its small model, and its host. `auto` tries their keys in this order.
_VENDORS = {
    "openai": ("gpt-6-luna", "api.openai.com"),
    "anthropic": ("claude-haiku-5-5", "api.anthropic.com"),
    "gemini": ("gemini-flash-lite-latest", "generativelanguage.googleapis.com"),
    "groq": ("openai/gpt-oss-20b", "api.groq.com"),
    "mistral": ("mistral-small-latest", "api.mistral.ai"),
    "deepseek": ("deepseek-flash", "api.deepseek.com"),
    "openrouter": ("openai/gpt-oss-20b", "openrouter.ai"),
}
_BARE_NAMES = {"claude": "anthropic", "gemini": "gemini", "gpt": "openai", "o3": "openai", "o4": "openai"}
_OLLAMA = "http://localhost:11434"


class LlmError(HindsightError):
    """`pause` is how many seconds background work should wait before it tries again."""

    def __init__(self, message: str, pause: float = 300, maybe_charged: bool = False) -> None:
        super().__init__(message)
        self.pause = pause
        self.maybe_charged = maybe_charged


class UnusableReplyError(LlmError):
    """The fault is with this text or its reply, so sending the same again would waste money."""


@dataclass(frozen=True, slots=True)
class Provider:
    vendor: str
    model: str
    base_url: str  # empty for the vendor's own
    key_variable: str  # empty for no key, or for a vendor whose credentials litellm finds

    @property
    def name(self) -> str:
        return f"{self.vendor}/{self.model}"

    @property
    def host(self) -> str:
        if self.base_url:
            return urlsplit(self.base_url).netloc
        if self.vendor == CLAUDE_CODE:
            return "Claude Code's provider"
        return _VENDORS[self.vendor][1] if self.vendor in _VENDORS else self.vendor

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.base_url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def __str__(self) -> str:
        return f"{self.name} at {self.host}"


def destination(home: Home) -> str:
    """For the header."""
    try:
        options = load_options(home)
        return f"LLM → {find_provider(options).host}" if options.enabled else LOCAL_ONLY
    except HindsightError:
        return "LLM not set up"


def find_provider(options: LlmOptions) -> Provider:
    """Sends nothing, and works whether the LLM is on or off."""
    name = _automatic(options) if options.model.lower() == "auto" else options.model
    vendor, _, model = name.partition("/")
    if vendor.lower() == CLAUDE_CODE:
        return _claude_code(options, model or "haiku")
    if not model:
        vendor, model = _BARE_NAMES.get(name.partition("-")[0], "openai" if options.base_url else ""), name
    if not vendor:
        raise LlmError('name the model with its provider, as in "openai/NAME" or "ollama_chat/NAME"')
    vendor = vendor.lower()
    stem = vendor.upper().removesuffix("_CHAT")
    base_url = options.base_url or _url_in(f"{stem}_BASE_URL", f"{stem}_API_BASE") or _OLLAMA * (stem == "OLLAMA")
    # A vendor's key goes to a server from the settings only if the user names it.
    key = options.api_key_env or (f"{stem}_API_KEY" if vendor in _VENDORS and not options.base_url else "")
    if key and not os.environ.get(key, "").strip():
        raise LlmError(f"{key} is not set in the environment of process {os.getpid()}")
    return Provider(vendor, model, base_url, key)


def _automatic(options: LlmOptions) -> str:
    if options.base_url or options.api_key_env:
        raise LlmError('base_url and api_key_env need a model too, such as "openai/NAME"')
    for vendor, (model, _) in _VENDORS.items():
        if os.environ.get(f"{vendor.upper()}_API_KEY", "").strip():
            return f"{vendor}/{model}"
    if shutil.which("claude"):
        return CLAUDE_CODE
    raise LlmError("no LLM was found: set OPENAI_API_KEY or another usual key, install Claude Code, or name a model")


def _claude_code(options: LlmOptions, model: str) -> Provider:
    if options.base_url or options.api_key_env:
        raise LlmError("Claude Code has its own login and server; remove base_url and api_key_env")
    if not shutil.which("claude"):
        raise LlmError('the "claude" command is not on the PATH')
    return Provider(CLAUDE_CODE, model, _url_in("ANTHROPIC_BASE_URL"), "")


def _url_in(*variables: str) -> str:
    """These redirect the vendors' own clients, and the header must name the real destination."""
    try:
        return next((checked_url(url, name) for name in variables if (url := os.environ.get(name, "").strip())), "")
    except ValueError as error:
        raise LlmError(str(error)) from None
