"""Reaches a vendor's API or a local server."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from urllib.request import getproxies

from engine.llm.provider import LlmError, Provider
from engine.llm.request import MAX_REPLY_TOKENS, Ending, Request, refusal, timed_out

_BUNDLED = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")


@cache
def load() -> Any:
    """Left alone, the import downloads lists and reads a `.env`, which could redirect every request."""
    os.environ.update({f"LITELLM_LOCAL_{name}": "True" for name in _BUNDLED}, LITELLM_MODE="PRODUCTION")
    if proxies := getproxies():  # a proxy cannot reach a model on this machine, and must not see what that is sent
        proxies["no"] = f"{proxies.get('no', '')},localhost,127.0.0.1,::1".lstrip(",")
        os.environ.update({f"{scheme}_proxy": address for scheme, address in proxies.items()})
    import litellm

    litellm.suppress_debug_info = litellm.disable_hf_tokenizer_download = litellm.drop_params = True
    logging.getLogger("LiteLLM").disabled = True  # its records quote requests
    return litellm


@contextmanager
def replying(provider: Provider, request: Request, timeout: float) -> Iterator[Iterator[str | Ending]]:
    yield _pieces(provider, request, timeout)


def _pieces(provider: Provider, request: Request, timeout: float) -> Iterator[str | Ending]:
    options: dict[str, Any] = {}
    if provider.key_variable or provider.base_url:
        # With none, litellm would send the vendor's key from the environment to this server.
        options["api_key"] = os.environ[provider.key_variable].strip() if provider.key_variable else "none"
    if request.schema and provider.is_local and provider.vendor != "anthropic":
        # Small models need holding to the form, and every local server can do it. Not every vendor can.
        options["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
    usage, ending, spoke = None, None, False
    try:
        stream = load().completion(
            model=provider.name,
            api_base=provider.base_url or None,
            messages=[{"role": "system", "content": request.instructions}, {"role": "user", "content": request.text}],
            max_tokens=MAX_REPLY_TOKENS,
            stream=True,
            stream_options={"include_usage": True},
            timeout=timeout,
            max_retries=0,
            **options,
        )
        for chunk in stream:
            usage = getattr(chunk, "usage", None) or usage
            for choice in chunk.choices:
                ending = choice.finish_reason or ending
                spoke = spoke or bool(choice.delta.content)
                yield choice.delta.content or ""
    except Exception as error:
        if not spoke:
            raise _explained(provider, error) from None
    if not spoke and ending in (None, "stop"):  # litellm says "stop" even of a stream that it could not read
        raise _malformed(provider)
    yield Ending(ending != "stop", *((usage.prompt_tokens, usage.completion_tokens) if usage else (0, 0)))


def _malformed(provider: Provider) -> LlmError:
    return LlmError(f"{provider.host} sent a malformed reply", maybe_charged=True)


def _explained(provider: Provider, error: Exception) -> LlmError:
    import httpx

    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    if any(isinstance(cause, httpx.TimeoutException | load().Timeout) for cause in causes):
        return timed_out(provider)
    if any(isinstance(cause, httpx.TransportError) for cause in causes):
        return LlmError(f"cannot reach {provider.host}", pause=60)
    if provider.vendor not in load().provider_list:
        return LlmError(f'litellm knows no provider "{provider.vendor}"; for a server of your own write "openai/NAME"')
    if isinstance(error, load().exceptions.MidStreamFallbackError):
        error = getattr(error, "original_exception", None) or error
    if isinstance(error, load().APIConnectionError) or not hasattr(error, "status_code"):
        return _malformed(provider)
    wait = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "")
    return refusal(provider, error.status_code, min(float(wait), 3600) if wait.isdecimal() else 60)
